#include "audit/profile.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace halfnn::engine {
namespace {

/// A difference counts if it is as unlikely as a normal variable this many deviations from its
/// mean.
constexpr double most_surprise = 4.5;

/// Converts a chi-squared value to the normal deviate that is as unlikely, by Wilson and Hilferty's
/// cube root.
double surprise_of(double chi_squared, double freedom) {
  if (!(freedom > 0)) return 0;
  const double spread = 2 / (9 * freedom);
  return (std::cbrt(chi_squared / freedom) - 1 + spread) / std::sqrt(spread);
}

/// Makes the pieces at these addresses readable on the host. If they are on a device, they are
/// copied to `spare` and the addresses are changed.
void bring_to_host(std::span<const std::byte*> pieces, std::int64_t bytes,
                   kernels::DeviceMemory* device, std::vector<std::byte>& spare) {
  if (device == nullptr) {
    for (const std::byte* piece : pieces) __builtin_prefetch(piece);
    return;
  }
  spare.resize(pieces.size() * bytes);
  device->gather(pieces, bytes, spare.data());
  for (std::size_t i = 0; i < pieces.size(); ++i) pieces[i] = &spare[i * bytes];
}

std::uint32_t mark_of(const void* distance, bool as_keys) {
  float value = 0;
  std::memcpy(&value, distance, sizeof value);
  return as_keys ? kernels::bits_as<std::uint32_t>(value) : kernels::ordered_bits(value);
}

}  // namespace

std::vector<Features> sample_features(const kernels::Matrix& queries, const Answers& answers,
                                      std::int64_t count, std::uint64_t turn) {
  // The columns are taken from the middle, since those at the ends are often padding or borders.
  const int width = std::min(queries.dim, Features::most_columns);
  const std::int64_t size = size_of(queries.element);
  const std::int64_t skipped = (queries.dim - width) / 2 / 16 * 16 * size;
  const bool in_range = !answers.offsets.empty();
  std::vector<Features> sample(count);
  std::vector<const std::byte*> pieces(in_range ? count : 3 * count);
  const std::span columns = std::span(pieces).first(count);
  const std::span distances = std::span(pieces).subspan(count);
  const double stretch = static_cast<double>(queries.count) / static_cast<double>(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const double place = (static_cast<double>(i) + evenly(turn + i)) * stretch;
    const std::int64_t q = std::min(static_cast<std::int64_t>(place), queries.count - 1);
    columns[i] = queries.row(q) + skipped;
    if (in_range) {
      const std::int64_t hits = answers.offsets[q + 1] - answers.offsets[q];
      sample[i].marks = {
          hits == 0 ? ~0U : mark_of(answers.distances + answers.offsets[q], answers.as_keys),
          static_cast<std::uint32_t>(hits)};
    } else {
      distances[2 * i] = reinterpret_cast<const std::byte*>(answers.distances + q * answers.k);
      distances[2 * i + 1] = distances[2 * i] + (answers.k - 1) * sizeof(float);
    }
  }
  std::array<std::vector<std::byte>, 2> spare;
  bring_to_host(columns, width * size, queries.device, spare[0]);
  bring_to_host(distances, sizeof(float), answers.device, spare[1]);
  kernels::visit(queries.element, [&]<class T>(T) {
    for (std::int64_t i = 0; i < count; ++i) {
      const auto* values = reinterpret_cast<const T*>(columns[i]);
      for (int d = 0; d < width; ++d) sample[i].columns[d] = kernels::Traits<T>::widen(values[d]);
    }
  });
  for (std::size_t i = 0; i < distances.size(); ++i) {
    sample[i / 2].marks[i % 2] = mark_of(distances[i], answers.as_keys);
  }
  return sample;
}

Profile::Counts& Profile::Counts::operator+=(const Counts& more) {
  queries += more.queries;
  for (std::size_t mark = 0; mark < bins.size(); ++mark) {
    for (std::size_t i = 0; i < bins[mark].size(); ++i) bins[mark][i] += more.bins[mark][i];
  }
  for (std::size_t d = 0; d < above.size(); ++d) above[d] += more.above[d];
  return *this;
}

Profile::Profile(std::span<const Features> sample) {
  const auto size = static_cast<double>(sample.size());
  std::vector<std::uint32_t> marks(sample.size());
  for (std::size_t mark = 0; mark < edges_.size(); ++mark) {
    std::ranges::transform(sample, marks.begin(),
                           [&](const Features& one) { return one.marks[mark]; });
    std::ranges::sort(marks);
    std::ranges::transform(quantiles, edges_[mark].begin(), [&](double share) {
      return marks[static_cast<std::size_t>(share * (size - 1))];
    });
    // The lowest bin holds only what lies below the whole sample.
    edges_[mark].front() -= static_cast<std::uint32_t>(edges_[mark].front() > 0);
  }
  std::array<double, Features::most_columns> sums{};
  for (const Features& one : sample) {
    for (std::size_t d = 0; d < sums.size(); ++d) sums[d] += one.columns[d];
  }
  std::ranges::transform(sums, means_.begin(),
                         [&](double sum) { return static_cast<float>(sum / size); });
  own_ = count(sample);

  std::array<float, Features::most_columns> shares{};
  for (std::size_t d = 0; d < shares.size(); ++d) {
    shares[d] = static_cast<float>(own_.above[d] / size);
    variance_ += shares[d] * (1 - shares[d]);
  }
  // The mean squared product of two independent queries is the trace of the squared covariance.
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const Features& partner = sample[static_cast<std::size_t>(evenly(i + 1) * size)];
    float product = 0;
    for (std::size_t d = 0; d < shares.size(); ++d) {
      const auto centred = [&](const Features& one) {
        return static_cast<float>(one.columns[d] > means_[d]) - shares[d];
      };
      product += centred(sample[i]) * centred(partner);
    }
    squared_covariance_ += product * product / size;
  }
}

Profile::Counts Profile::count(std::span<const Features> sample) const {
  Counts counts{static_cast<std::int32_t>(sample.size())};
  for (const Features& one : sample) {
    for (std::size_t mark = 0; mark < edges_.size(); ++mark) {
      int bin = 0;
      for (const std::uint32_t edge : edges_[mark]) bin += static_cast<int>(one.marks[mark] > edge);
      ++counts.bins[mark][bin];
    }
    for (std::size_t d = 0; d < means_.size(); ++d) {
      counts.above[d] += static_cast<int>(one.columns[d] > means_[d]);
    }
  }
  return counts;
}

bool Profile::differs(const Counts& other) const {
  return std::max({surprise_of_marks(other, 0), surprise_of_marks(other, 1),
                   surprise_of_columns(other)}) > most_surprise;
}

double Profile::surprise_of_marks(const Counts& other, int mark) const {
  const double here = own_.queries;
  const double there = other.queries;
  double sum = 0;
  int filled = 0;
  for (std::size_t i = 0; i < own_.bins[mark].size(); ++i) {
    const double both = own_.bins[mark][i] + other.bins[mark][i];
    if (both == 0) continue;
    const double difference = own_.bins[mark][i] / here - other.bins[mark][i] / there;
    sum += difference * difference / both;
    ++filled;
  }
  return surprise_of(sum * here * there, filled - 1);
}

double Profile::surprise_of_columns(const Counts& other) const {
  const double here = own_.queries;
  const double there = other.queries;
  double sum = 0;
  for (std::size_t d = 0; d < means_.size(); ++d) {
    const double difference = own_.above[d] / here - other.above[d] / there;
    sum += difference * difference;
  }
  // If the profile's queries were all alike, any difference is a change.
  if (variance_ == 0 || squared_covariance_ == 0) return sum > variance_ ? INFINITY : 0;
  // The sum is about a multiple of a chi-squared variable, by Satterthwaite's approximation.
  const double unit = squared_covariance_ / variance_;
  return surprise_of(sum / (1 / here + 1 / there) / unit, variance_ / unit);
}

}  // namespace halfnn::engine
