#include "audit/profile.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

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

kernels::ArenaVector<std::uint32_t> values_of(const Features& sample, std::size_t mark) {
  kernels::ArenaVector<std::uint32_t> values(sample.marks.size());
  std::ranges::transform(sample.marks, values.begin(),
                         [&](const Features::Marks& one) { return one[mark]; });
  return values;
}

}  // namespace

Profile::Counts& Profile::Counts::operator+=(const Counts& more) {
  queries += more.queries;
  for (std::size_t mark = 0; mark < bins.size(); ++mark) {
    for (std::size_t i = 0; i < bins[mark].size(); ++i) bins[mark][i] += more.bins[mark][i];
  }
  for (std::size_t d = 0; d < above.size(); ++d) above[d] += more.above[d];
  return *this;
}

Profile::Profile(const Features& sample) {
  const auto size = static_cast<double>(sample.marks.size());
  std::array<double, columns> sums{};
  for (const Features::Columns& one : sample.columns) {
    for (std::size_t d = 0; d < columns; ++d) sums[d] += one[d];
  }
  std::ranges::transform(sums, means_.begin(),
                         [&](double sum) { return static_cast<float>(sum / size); });
  for (std::size_t mark = 0; mark < marks; ++mark)
    set_edges(mark, mark + 1 < marks ? values_of(sample, mark) : offsets_of(sample));
  own_ = count_columns(sample);
  count_marks(sample, own_);

  Features::Columns shares{};
  for (std::size_t d = 0; d < columns; ++d) {
    shares[d] = static_cast<float>(own_.above[d] / size);
    variance_ += shares[d] * (1 - shares[d]);
  }
  // The mean squared product of two independent queries is the trace of the squared covariance.
  for (std::size_t i = 0; i < sample.columns.size(); ++i) {
    const Features::Columns& one = sample.columns[i];
    const Features::Columns& partner =
        sample.columns[static_cast<std::size_t>(evenly(i + 1) * size)];
    Features::Columns terms{};
    for (std::size_t d = 0; d < columns; ++d) {
      terms[d] = (static_cast<float>(one[d] > means_[d]) - shares[d]) *
                 (static_cast<float>(partner[d] > means_[d]) - shares[d]);
    }
    const float product = std::reduce(terms.begin(), terms.end());
    squared_covariance_ += product * product / size;
  }
}

Profile::Counts Profile::count_columns(const Features& sample) const {
  Counts counts{static_cast<std::int32_t>(sample.columns.size())};
  for (const Features::Columns& one : sample.columns) {
    for (std::size_t d = 0; d < columns; ++d)
      counts.above[d] += static_cast<int>(one[d] > means_[d]);
  }
  count_in_bins(marks - 1, offsets_of(sample), counts);
  return counts;
}

void Profile::count_marks(const Features& sample, Counts& counts) const {
  for (std::size_t mark = 0; mark + 1 < marks; ++mark)
    count_in_bins(mark, values_of(sample, mark), counts);
}

kernels::ArenaVector<std::uint32_t> Profile::offsets_of(const Features& sample) const {
  kernels::ArenaVector<std::uint32_t> offsets(sample.columns.size());
  std::ranges::transform(sample.columns, offsets.begin(), [&](Features::Columns one) {
    for (std::size_t d = 0; d < columns; ++d) one[d] = std::abs(one[d] - means_[d]);
    return kernels::ordered_bits(std::reduce(one.begin(), one.end()));
  });
  return offsets;
}

void Profile::set_edges(std::size_t mark, kernels::ArenaVector<std::uint32_t> values) {
  std::ranges::sort(values);
  std::ranges::transform(quantiles, edges_[mark].begin(), [&](double share) {
    return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
  });
  // The lowest bin holds only what lies below the whole sample.
  edges_[mark].front() -= static_cast<std::uint32_t>(edges_[mark].front() > 0);
}

void Profile::count_in_bins(std::size_t mark, std::span<const std::uint32_t> values,
                            Counts& counts) const {
  auto left = static_cast<std::int32_t>(values.size());
  for (std::size_t i = 0; i < quantiles.size(); ++i) {
    std::int32_t beyond = 0;
    for (const std::uint32_t value : values) beyond += static_cast<int>(value > edges_[mark][i]);
    counts.bins[mark][i] = std::exchange(left, beyond) - beyond;
  }
  counts.bins[mark].back() = left;
}

bool Profile::differs(const Counts& other) const {
  double surprise = surprise_of_columns(other);
  for (std::size_t mark = 0; mark < marks; ++mark)
    surprise = std::max(surprise, surprise_of_marks(other, mark));
  return surprise > most_surprise;
}

double Profile::surprise_of_marks(const Counts& other, std::size_t mark) const {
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
