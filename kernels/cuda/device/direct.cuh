// Direct arithmetic on whole vectors. Each vector is shared among a team of eight lanes.
//
// Little of a search's time goes here, so element types are run-time values: one kernel serves
// every pairing. The whole warp must make each call; a team with no vector passes one with no data.
#pragma once

#include "cuda/device/comparison.hpp"
#include "cuda/device/decode.cuh"

namespace halfnn::kernels::gpu {

inline constexpr int lanes_per_row = 8;

__device__ inline int part_of_row() { return threadIdx.x % lanes_per_row; }

/// Calls `use(chunk, first_column)` on this lane's share of a vector.
template <class Vector, class Use>
__device__ void for_each_chunk(const Vector& vector, const Use& use) {
  if (vector.data == nullptr) return;
  for (int first = part_of_row() * chunk_elements; first < vector.dim();
       first += lanes_per_row * chunk_elements) {
    use(vector.chunk(first), first);
  }
}

/// Calls `use(value, column)` on each value in this lane's share of a vector.
template <class Vector, class Use>
__device__ void for_each_value(const Vector& vector, const Use& use) {
  for_each_chunk(vector, [&](const Chunk& chunk, int first) {
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) use(chunk.values[i], first + i);
  });
}

/// Returns a vector's squared length. It sums in the same order as `direct_key`, so that a vector's
/// cosine with itself is exactly 1.
template <class Vector>
__device__ double squares_of(const Vector& vector) {
  double sum = 0;
  for_each_value(vector, [&](double value, int /*column*/) { sum = fma(value, value, sum); });
  return lanes_sum<lanes_per_row>(sum);
}

template <class Vector>
__device__ float framed_squares_of(const Vector& vector, float multiplier, const float* offsets) {
  float sum = 0;
  for_each_value(vector, [&](float value, int column) {
    const float framed = fmaf(value, multiplier, __ldg(offsets + column));
    sum = fmaf(framed, framed, sum);
  });
  return lanes_sum<lanes_per_row>(sum);
}

template <class Row>
__device__ std::uint32_t direct_key(const Comparison& comparison, std::int64_t query,
                                    const Row& row) {
  const PlainVector asked{comparison.queries.row(query), comparison.queries};
  const Metric metric = comparison.ranking.metric;
  DirectSums sums;
  for_each_chunk(row, [&](const Chunk& own, int first) {
    const Chunk other = asked.chunk(first);
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) {
      const double x = own.values[i];
      const double q = other.values[i];
      sums.cross = metric == Metric::l2 ? fma(q - x, q - x, sums.cross) : fma(q, x, sums.cross);
      if (metric == Metric::cosine) sums.row_squares = fma(x, x, sums.row_squares);
    }
  });
  sums.cross = lanes_sum<lanes_per_row>(sums.cross);
  if (metric == Metric::cosine) sums.row_squares = lanes_sum<lanes_per_row>(sums.row_squares);
  return comparison.ranking.key(comparison.facts[query], sums);
}

/// Returns the part of a bit code's estimates that depends on no query. For a row c + r, that is
/// |r|^2 + 2 c.r, with the product as the code estimates it. Under ip it is 0.
__device__ inline float bias_of(const StoredRow& row) {
  const BitCode& code = row.lists.encoding.bit_code();
  const float* centre =
      code.resident.centres + std::int64_t{row.number % code.centroids} * code.width;
  float product = 0;
  for (int first = part_of_row() * chunk_elements; row.data != nullptr && first < code.width;
       first += lanes_per_row * chunk_elements) {
    const Chunk levels = centred_levels(code, row.data, first);
    const Chunk other = load_chunk(reinterpret_cast<const std::byte*>(centre), Element::f32, first);
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i)
      product = fmaf(levels.values[i], other.values[i], product);
  }
  product = lanes_sum<lanes_per_row>(product);
  if (row.data == nullptr || row.lists.frame.metric == Metric::ip) return 0;
  const BitCode::Tail& tail = tail_of(code, row.data);
  return fmaf(2 * tail.gain, product, tail.squares);
}

/// Computes a row's terms, and stores them at `place` in the list.
__device__ inline void write_terms(const StoredRow& row, const List& list, std::int64_t place) {
  if (row.lists.frame.metric == Metric::hamming) return;
  if (row.lists.encoding.is_bit_code()) {
    const float bias = bias_of(row);
    if (row.data != nullptr && part_of_row() == 0) list.extents[place] = bias;
    return;
  }
  const Frame& frame = row.lists.frame;
  const double squares = squares_of(row);
  const float multiplier = frame.row_multiplier(squares);
  const float framed_squares = framed_squares_of(row, multiplier, frame.offsets);
  if (row.data == nullptr || part_of_row() != 0) return;
  list.extents[place] = frame.row_extent(squares, framed_squares);
  if (list.multipliers != nullptr) list.multipliers[place] = multiplier;
  if (list.norms != nullptr) list.norms[place] = static_cast<std::int32_t>(squares);
}

}  // namespace halfnn::kernels::gpu
