#include "model/frame.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace halfnn::engine {
namespace {

/// The scale makes all but the longest rows shorter than 2^10. Rows 64 times as long still fit
/// half's range, and rows 100,000 times shorter keep its full precision.
constexpr int length_exponent = 10;
constexpr double length_quantile = 0.995;
/// A frame is fitted again once rows are this many times as long as those that it was fitted to.
constexpr double most_growth = 16;
/// Medians are slow to find, and this many rows give a good centre.
constexpr std::int64_t centring_rows = 512;
/// Under cosine no centred row is longer than 2, so with a scale of at most 2^14 every row fits
/// half's range.
constexpr int largest_cosine_exponent = 14;
/// Keeps the scale and the offsets well inside a float's range.
constexpr int largest_exponent = 120;

void widen(const kernels::Matrix& rows, std::int64_t i, std::span<float> to) {
  kernels::visit(rows.element, [&]<class T>(T) {
    const auto* values = reinterpret_cast<const T*>(rows.row(i));
    std::transform(values, values + rows.dim, to.begin(), kernels::Traits<T>::widen);
  });
}

double squares_of(std::span<const float> row) {
  return std::accumulate(row.begin(), row.end(), 0.0,
                         [](double sum, double value) { return sum + value * value; });
}

/// Returns the quantile at `share`, or 0 if there are no values. It reorders `values`.
template <class T>
T quantile(std::vector<T>& values, double share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + static_cast<std::int64_t>(share * (values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

int exponent_of(double value) {
  int exponent = 0;
  std::frexp(value, &exponent);
  return exponent;
}

}  // namespace

kernels::Metric metric_for(Metric metric) {
  switch (metric) {
    case Metric::euclidean:
    case Metric::sqeuclidean: break;
    case Metric::cosine: return kernels::Metric::cosine;
    case Metric::ip: return kernels::Metric::ip;
    case Metric::hamming: return kernels::Metric::hamming;
  }
  return kernels::Metric::l2;
}

Frame::Frame(kernels::Backend& backend, Metric metric, float scale, std::vector<float> offsets)
    : offsets_(std::move(offsets)),
      memory_(backend.memory().allocate(memory_bytes(), "the frame")) {
  const int width = kernels::padded_dim(dim());
  std::vector<float> then_zeros = offsets_;
  then_zeros.resize(2 * width);
  backend.memory().copy(memory_.get(), then_zeros.data(), memory_bytes());
  const auto* held = reinterpret_cast<const float*>(memory_.get());
  const auto exponent = static_cast<std::int16_t>(exponent_of(std::sqrt(squares_of(offsets_))));
  view_ = {metric_for(metric), exponent, scale, held, metric == Metric::ip ? held + width : held};
}

Frame Frame::fit(kernels::Backend& backend, Metric metric, const kernels::Matrix& sample) {
  const std::int64_t dim = sample.dim;
  if (metric == Metric::hamming) return {backend, metric, 1, std::vector<float>(dim)};
  std::vector<float> rows(sample.count * dim);
  for (std::int64_t i = 0; i < sample.count; ++i) {
    const std::span row = std::span(rows).subspan(i * dim, dim);
    widen(sample, i, row);
    const double length = metric == Metric::cosine ? std::sqrt(squares_of(row)) : 0;
    if (length == 0) continue;
    for (float& value : row) value = static_cast<float>(value / length);
  }

  std::vector<float> centre(dim);
  std::vector<float> column(std::min(sample.count, centring_rows));
  float largest = 0;
  for (std::int64_t d = 0; d < dim; ++d) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = rows[i * dim + d];
    centre[d] = quantile(column, 0.5);
    largest = std::max(largest, std::abs(centre[d]));
  }
  std::vector<double> squares(sample.count);
  for (std::int64_t i = 0; i < sample.count; ++i) {
    for (std::int64_t d = 0; d < dim; ++d) {
      const double difference = static_cast<double>(rows[i * dim + d]) - centre[d];
      squares[i] += difference * difference;
    }
  }
  std::erase(squares, 0.0);
  const double length = squares.empty() ? largest : std::sqrt(quantile(squares, length_quantile));

  int exponent = std::min(length_exponent - exponent_of(length),
                          largest_exponent - std::max(0, exponent_of(largest)));
  if (metric == Metric::cosine) exponent = std::min(exponent, largest_cosine_exponent);
  const float scale = std::ldexp(1.0F, std::max(exponent, -largest_exponent));
  for (float& value : centre) value *= -scale;
  return {backend, metric, scale, std::move(centre)};
}

bool Frame::is_typical(std::span<const float> placed) {
  return std::sqrt(squares_of(placed)) < std::ldexp(1.25, length_exponent);
}

bool Frame::is_far_out(const kernels::Matrix& rows, std::int64_t i) const {
  if (view_.metric == kernels::Metric::hamming) return false;
  std::vector<float> placed(dim());
  place(rows, i, placed);
  return std::sqrt(squares_of(placed)) > std::ldexp(most_growth, length_exponent);
}

bool Frame::serves_as(const Frame& fitted) const {
  // The margins of estimates grow with the square of a row's distance from the centre.
  constexpr double farthest_centre = 2;
  constexpr double most_shrinking = 4096;
  const double ratio = static_cast<double>(fitted.view_.scale) / view_.scale;
  double squares = 0;
  for (int d = 0; d < dim(); ++d) squares += std::pow(offsets_[d] * ratio - fitted.offsets_[d], 2);
  return ratio * most_growth >= 1 && ratio <= most_shrinking &&
         std::sqrt(squares) <= std::ldexp(farthest_centre, length_exponent);
}

void Frame::place(const kernels::Matrix& rows, std::int64_t i, std::span<float> to) const {
  if (view_.metric == kernels::Metric::hamming) {
    for (int d = 0; d < columns(); ++d) to[d] = static_cast<float>(kernels::bit_of(rows.row(i), d));
    return;
  }
  widen(rows, i, to);
  const float multiplier = view_.row_multiplier(squares_of(to));
  for (int d = 0; d < dim(); ++d) {
    const double framed = static_cast<double>(to[d]) * multiplier + offsets_[d];
    to[d] = static_cast<float>(
        std::clamp<double>(framed, -kernels::largest_half, kernels::largest_half));
  }
}

}  // namespace halfnn::engine
