#include "model/centroids.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/staging.hpp"

namespace halfnn::engine {
namespace {

/// A list's reach is the distance from its centroid to its farthest row. Under ip, a list is ranked
/// as if its best row lay this share of its reach beyond its centroid, toward the query. Without
/// that allowance, lists of a few long rows, which hold most answers, rank far too low. Recall
/// changes little between 1/8 and 1/4, whether the rows' lengths are equal or very unequal.
constexpr double optimism = 3.0 / 16;

}  // namespace

Centroids::Centroids(kernels::Backend& backend, const Frame& frame, std::vector<float> values)
    : table_{.frame = frame.view(),
             .count = static_cast<int>(values.size() / frame.columns()),
             .dim = frame.columns()} {
  pair_memory_ = backend.memory().allocate(pairs_bytes(table_), "the centroids");
  table_.pairs = pair_memory_.get();
  backend.editor().pack(values, table_);
  values_ = std::make_shared<const std::vector<float>>(std::move(values));
  if (!backend.memory().on_host()) upload_rows(backend.memory());
}

std::vector<kernels::Half> Centroids::as_rows() const {
  const std::int64_t width = kernels::padded_dim(table_.dim);
  std::vector<kernels::Half> rows(table_.count * width);
  for (std::int64_t c = 0; c < table_.count; ++c) {
    const float* values = &(*values_)[c * table_.dim];
    for (int d = 0; d < table_.dim; ++d) rows[c * width + d] = {half_of(values[d])};
  }
  return rows;
}

void Centroids::subtract(std::int64_t list, std::span<float> vector) const {
  const float* values = &(*values_)[list * table_.dim];
  for (int d = 0; d < table_.dim; ++d) vector[d] -= kernels::from_half_bits(half_of(values[d]));
}

void Centroids::upload_rows(kernels::Memory& memory) {
  const std::vector<kernels::Half> rows = as_rows();
  const std::int64_t width = kernels::padded_dim(table_.dim);
  std::vector<float> squares(table_.pitch());
  for (std::int64_t c = 0; c < table_.count; ++c) {
    double sum = 0;
    for (const kernels::Half half : std::span(rows).subspan(c * width, width)) {
      const double value = kernels::Traits<kernels::Half>::widen(half);
      sum += value * value;
    }
    squares[c] = static_cast<float>(sum);
  }
  row_memory_ = uploaded(memory, std::span(rows), "the centroids");
  square_memory_ = uploaded(memory, std::span(squares), "the centroids");
  table_.rows = {row_memory_.get(), reinterpret_cast<const float*>(square_memory_.get()),
                 std::sqrt(std::ranges::max(squares))};
}

void Centroids::set_reaches(kernels::Backend& backend, std::vector<float> reaches) {
  // The scorer gives |q|^2 - 2 q.c + |c|^2, and every framed query has the same length. A bias that
  // cancels |c|^2 therefore ranks the lists by q.c.
  biases_.resize(table_.pitch());
  for (std::int64_t c = 0; c < table_.count; ++c) {
    reaches[c] = std::min(reaches[c], FLT_MAX);
    if (!reaches_.empty() && reaches[c] == reaches_[c]) continue;
    double bias = -2 * kernels::Frame::query_length * optimism * std::sqrt(reaches[c]);
    for (const float value : std::span(*values_).subspan(c * table_.dim, table_.dim)) {
      const double stored = kernels::from_half_bits(half_of(value));
      bias -= stored * stored;
    }
    biases_[c] = static_cast<float>(bias);
  }
  reaches_ = std::move(reaches);
  upload_biases(backend);
}

Centroids Centroids::with_empty_lists_last(kernels::Backend& backend,
                                           std::span<const std::int32_t> sizes) const {
  Centroids copy = *this;
  if (std::ranges::min(sizes) > 0) return copy;
  copy.biases_.resize(table_.pitch());
  for (int c = 0; c < table_.count; ++c) {
    if (sizes[c] == 0) copy.biases_[c] = INFINITY;
  }
  copy.upload_biases(backend);
  return copy;
}

void Centroids::upload_biases(kernels::Backend& backend) {
  bias_memory_ = uploaded(backend.memory(), std::span(biases_), "the centroids");
  table_.biases = reinterpret_cast<const float*>(bias_memory_.get());
}

std::int64_t Centroids::pairs_bytes(const kernels::CentroidTable& table) {
  return std::int64_t{sizeof(std::uint16_t)} * table.pitch() * kernels::padded_dim(table.dim);
}

}  // namespace halfnn::engine
