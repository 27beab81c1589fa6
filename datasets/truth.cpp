#include "datasets/truth.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "datasets/error.hpp"

namespace halfnn::datasets {
namespace {

/// The first k columns of some rows.
template <class T>
std::vector<T> read_columns(const MatrixFile& file, std::int64_t first, std::int64_t count,
                            std::int64_t k) {
  std::vector<T> kept;
  std::vector<T> block;
  const std::int64_t block_rows = file.block_rows();
  for (std::int64_t done = 0; done < count; done += block_rows) {
    block.resize(std::min(block_rows, count - done) * file.columns());
    file.read(first + done, std::span(block));
    for (auto row = block.begin(); row != block.end(); row += file.columns()) {
      kept.insert(kept.end(), row, row + k);
    }
  }
  return kept;
}

}  // namespace

TruthFile::TruthFile(const Location& location, std::int64_t queries, std::int64_t k,
                     const std::string& metric)
    : ids_(location, Role::truth), distances_(ids_.sibling("distances")), k_(k) {
  if (ids_.rows() != queries) {
    throw Error(fmt::format("{} holds the neighbours of {} queries, but there are {} queries",
                            ids_.name(), ids_.rows(), queries));
  }
  if (ids_.columns() < k) {
    throw Error(fmt::format("{} holds {} neighbours per query, too few to measure recall at k = {}",
                            ids_.name(), ids_.columns(), k));
  }
  if (distances_ && (distances_->rows() != queries || distances_->columns() < k))
    distances_.reset();

  std::string own = ids_.metric().value_or(metric == "sqeuclidean" ? "euclidean" : metric);
  if (own == "angular") own = "cosine";
  if (own == "euclidean" && metric == "sqeuclidean") {
    power_ = 2;
  } else if (own == "sqeuclidean" && metric == "euclidean") {
    power_ = 0.5;
  } else if (own != metric) {
    throw Error(fmt::format("{} holds neighbours by {} distance, but the search is by {}",
                            ids_.name(), own, metric));
  }
}

Truth TruthFile::read(std::int64_t first, std::int64_t count) const {
  Truth truth{k_, read_columns<std::int64_t>(ids_, first, count, k_), {}};
  if (distances_) truth.distances = read_columns<float>(*distances_, first, count, k_);
  for (float& distance : truth.distances) distance = static_cast<float>(std::pow(distance, power_));
  return truth;
}

void Recall::add(const Truth& truth, std::span<const std::int64_t> ids,
                 std::span<const float> distances) {
  constexpr float rounding = 3e-7F;  // A few units in the last place.
  std::vector<std::int64_t> wanted;
  for (std::int64_t first = 0; first < std::ssize(truth.ids); first += truth.k) {
    wanted.assign(truth.ids.begin() + first, truth.ids.begin() + first + truth.k);
    std::erase_if(wanted, [](std::int64_t id) { return id < 0; });
    if (wanted.empty()) continue;
    std::ranges::sort(wanted);
    const float last = truth.distances.empty() ? NAN : truth.distances[first + wanted.size() - 1];
    std::int64_t found = 0;
    for (std::int64_t i = first; i < first + truth.k; ++i) {
      const bool ties = std::abs(distances[i] - last) <= rounding * std::abs(distances[i]);
      if (ids[i] >= 0 && (ties || std::ranges::binary_search(wanted, ids[i]))) ++found;
    }
    found_ += std::min(found, std::ssize(wanted));
    wanted_ += std::ssize(wanted);
  }
}

double Recall::value() const {
  return wanted_ == 0 ? 1 : static_cast<double>(found_) / static_cast<double>(wanted_);
}

}  // namespace halfnn::datasets
