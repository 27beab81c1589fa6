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
  std::vector<std::uint32_t> marks(sample.marks.size());
  for (std::size_t mark = 0; mark < edges_.size(); ++mark) {
    std::ranges::transform(sample.marks, marks.begin(),
                           [&](const Features::Marks& one) { return one[mark]; });
    std::ranges::sort(marks);
    std::ranges::transform(quantiles, edges_[mark].begin(), [&](double share) {
      return marks[static_cast<std::size_t>(share * (size - 1))];
    });
    // The lowest bin holds only what lies below the whole sample.
    edges_[mark].front() -= static_cast<std::uint32_t>(edges_[mark].front() > 0);
  }
  std::array<double, columns> sums{};
  for (const Features::Columns& one : sample.columns) {
    for (std::size_t d = 0; d < columns; ++d) sums[d] += one[d];
  }
  std::ranges::transform(sums, means_.begin(),
                         [&](double sum) { return static_cast<float>(sum / size); });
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
  return counts;
}

void Profile::count_marks(const Features& sample, Counts& counts) const {
  for (std::size_t mark = 0; mark < edges_.size(); ++mark) {
    std::array<std::int32_t, quantiles.size()> beyond{};
    for (const Features::Marks& one : sample.marks) {
      for (std::size_t i = 0; i < beyond.size(); ++i)
        beyond[i] += static_cast<int>(one[mark] > edges_[mark][i]);
    }
    auto left = static_cast<std::int32_t>(sample.marks.size());
    for (std::size_t i = 0; i < beyond.size(); ++i)
      counts.bins[mark][i] = std::exchange(left, beyond[i]) - beyond[i];
    counts.bins[mark].back() = left;
  }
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
