#include "audit/features.hpp"

#include <algorithm>
#include <utility>

#include "where/where_plan.hpp"

namespace halfnn::engine {
namespace {

std::uint32_t mark_of(float distance, bool as_keys) {
  return as_keys ? kernels::bits_as<std::uint32_t>(distance) : kernels::ordered_bits(distance);
}

}  // namespace

FeatureReader::FeatureReader(const kernels::Matrix& queries, std::int64_t k, std::int64_t count,
                             std::uint64_t turn, std::function<void(const Features&)> use_columns)
    : queries_(queries),
      k_(k),
      count_(count),
      turn_(turn),
      use_columns_(std::move(use_columns)),
      onlooker_{[this] { read_columns(); }},
      features_{std::pmr::vector<Features::Columns>(kernels::arena_resource()),
                std::pmr::vector<Features::Marks>(kernels::arena_resource())} {}

std::int64_t FeatureReader::query_at(std::int64_t i) const {
  const double stretch = static_cast<double>(queries_.count) / static_cast<double>(count_);
  const double place = (static_cast<double>(i) + evenly(turn_ + i)) * stretch;
  return std::min(static_cast<std::int64_t>(place), queries_.count - 1);
}

void FeatureReader::read_columns() {
  // The columns are taken from the middle, since those at the ends are often padding or borders.
  const int width = std::min<int>(queries_.dim, Features::Columns().size());
  const std::int64_t size = size_of(queries_.element);
  const std::int64_t skipped = (queries_.dim - width) / 2 / 16 * 16 * size;
  kernels::ArenaVector<const std::byte*> pieces(count_);
  onlooker_.places.resize(2 * count_);
  onlooker_.distances.reserve(2 * count_);
  for (std::int64_t i = 0; i < count_; ++i) {
    const std::int64_t q = query_at(i);
    pieces[i] = queries_.row(q) + skipped;
    // The nearest hit is the next query's, which lies in the same cache line as this one's
    // farthest.
    onlooker_.places[2 * i] = q + 1 < queries_.count ? (q + 1) * k_ : 0;
    onlooker_.places[2 * i + 1] = (q + 1) * k_ - 1;
  }
  kernels::ArenaVector<std::byte> copies(queries_.device == nullptr ? 0 : count_ * width * size);
  if (queries_.device != nullptr) {
    queries_.device->gather(pieces, width * size, copies.data());
    for (std::int64_t i = 0; i < count_; ++i) pieces[i] = &copies[i * width * size];
  }
  features_.columns.resize(count_);
  features_.marks.resize(count_);
  kernels::visit(queries_.element, [&]<class T>(T) {
    for (std::int64_t i = 0; i < count_; ++i) {
      const auto* values = reinterpret_cast<const T*>(pieces[i]);
      for (int d = 0; d < width; ++d)
        features_.columns[i][d] = kernels::Traits<T>::widen(values[d]);
    }
  });
  if (use_columns_) use_columns_(features_);
}

const Features& FeatureReader::finish(const Answers& answers) {
  onlooker_.take_turn();
  for (std::int64_t i = 0; answers.where != nullptr && i < count_; ++i)
    features_.marks[i][2] = answers.where->route(query_at(i)).reach.number();
  if (!answers.offsets.empty()) {
    for (std::int64_t i = 0; i < count_; ++i) {
      const std::int64_t* offset = &answers.offsets[query_at(i)];
      const auto hits = static_cast<std::uint32_t>(offset[1] - offset[0]);
      features_.marks[i][0] =
          hits == 0 ? ~0U : mark_of(answers.distances[*offset], answers.as_keys);
      features_.marks[i][1] = hits;
    }
    return features_;
  }
  const kernels::ArenaVector<std::int64_t>& places = onlooker_.places;
  kernels::ArenaVector<float>& distances = onlooker_.distances;
  if (distances.empty()) {
    distances.resize(places.size());
    if (answers.device == nullptr) {
      std::ranges::transform(places, distances.begin(),
                             [&](std::int64_t place) { return answers.distances[place]; });
    } else {
      kernels::ArenaVector<const std::byte*> pieces(places.size());
      std::ranges::transform(places, pieces.begin(), [&](std::int64_t place) {
        return reinterpret_cast<const std::byte*>(answers.distances + place);
      });
      answers.device->gather(pieces, sizeof(float), reinterpret_cast<std::byte*>(distances.data()));
    }
  }
  for (std::size_t i = 0; i < places.size(); ++i)
    features_.marks[i / 2][i % 2] = mark_of(distances[i], answers.as_keys);
  return features_;
}

}  // namespace halfnn::engine
