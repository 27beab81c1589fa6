#include "centroids.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/half.hpp"

namespace halfnn::engine {
namespace {

/// The largest centred value lands just under 2^8: far from both ends of half's range.
constexpr int largest_exponent = 8;
/// Keeps the scale finite when the centroids all but coincide.
constexpr int most_magnification = 30;

struct Frame {
  std::vector<float> centre;
  float scale;
};

Frame frame_of(std::span<const float> values, int dim) {
  std::vector<float> low(values.begin(), values.begin() + dim);
  std::vector<float> high = low;
  for (std::size_t first = 0; first < values.size(); first += dim) {
    for (int d = 0; d < dim; ++d) {
      low[d] = std::min(low[d], values[first + d]);
      high[d] = std::max(high[d], values[first + d]);
    }
  }
  Frame frame{std::vector<float>(dim), 1};
  float reach = 0;
  for (int d = 0; d < dim; ++d) {
    frame.centre[d] = low[d] / 2 + high[d] / 2;
    reach = std::max({reach, high[d] - frame.centre[d], frame.centre[d] - low[d]});
  }
  int exponent = 0;
  std::frexp(reach, &exponent);
  frame.scale = std::ldexp(1.0F, std::min(largest_exponent - exponent, most_magnification));
  return frame;
}

}  // namespace

Centroids::Centroids(kernels::Backend& backend, std::vector<float> values, int dim)
    : table_{.count = static_cast<int>(values.size() / dim), .dim = dim} {
  memory_ = backend.allocate(memory_bytes(), "the centroids");
  table_.pairs = memory_.get();
  table_.offsets = reinterpret_cast<const float*>(memory_.get() + pairs_bytes());
  update(backend, std::move(values));
}

void Centroids::update(kernels::Backend& backend, std::vector<float> values) {
  values_ = std::move(values);
  const int dim = table_.dim;
  const std::int64_t pitch = table_.pitch();
  const Frame frame = frame_of(values_, dim);
  table_.scale = frame.scale;

  std::vector<float> offsets(kernels::padded_dim(dim));
  std::vector<std::uint16_t> halves(pitch * offsets.size());
  for (int d = 0; d < dim; ++d) offsets[d] = -frame.centre[d] * frame.scale;
  // A few centroids at a time, so that both the reads and the writes stay in cache.
  constexpr std::int64_t together = 16;
  for (std::int64_t first = 0; first < table_.count; first += together) {
    const std::int64_t last = std::min<std::int64_t>(first + together, table_.count);
    for (int d = 0; d < dim; ++d) {
      for (std::int64_t c = first; c < last; ++c) {
        halves[(d / 2 * pitch + c) * 2 + d % 2] =
            kernels::to_half_bits((values_[c * dim + d] - frame.centre[d]) * frame.scale);
      }
    }
  }
  backend.copy(memory_.get(), halves.data(), pairs_bytes());
  backend.copy(memory_.get() + pairs_bytes(), offsets.data(), offsets_bytes());
}

std::int64_t Centroids::pairs_bytes() const {
  return std::int64_t{sizeof(std::uint16_t)} * table_.pitch() * kernels::padded_dim(table_.dim);
}

std::int64_t Centroids::offsets_bytes() const {
  return std::int64_t{sizeof(float)} * kernels::padded_dim(table_.dim);
}

}  // namespace halfnn::engine
