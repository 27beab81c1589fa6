// Direct arithmetic on whole vectors, each shared among eight lanes.
//
// Little of a search's time goes here, so element types are run-time values: one kernel serves
// every pairing. The whole warp must make each call; a team with no vector passes null.
#pragma once

#include "launch.hpp"
#include "traits.cuh"
#include "warp.cuh"

namespace halfnn::kernels::gpu {

inline constexpr int lanes_per_row = 8;

__device__ inline int part_of_row() { return threadIdx.x % lanes_per_row; }

struct Chunk {
  float values[chunk_elements];
};

__device__ inline Chunk load_chunk(const std::byte* row, Element element, int first) {
  return visit(element, [&]<class T>(T) {
    const auto pack = Pack<T, chunk_elements>::read(row, first);
    Chunk chunk;
#pragma unroll
    for (int i = 0; i < chunk_elements / 2; ++i) {
      const float2 pair = pack.pair(i);
      chunk.values[2 * i] = pair.x;
      chunk.values[2 * i + 1] = pair.y;
    }
    return chunk;
  });
}

/// Calls `use(value, column)` on this lane's share of a vector that is shaped as `like`.
template <class Use>
__device__ void for_each_value(const std::byte* vector, const Rows& like, const Use& use) {
  if (vector == nullptr) return;
  for (int first = part_of_row() * chunk_elements; first < like.dim;
       first += lanes_per_row * chunk_elements) {
    const Chunk chunk = load_chunk(vector, like.element, first);
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) use(chunk.values[i], first + i);
  }
}

/// Summed in the order of `direct_key`, so that a vector's cosine with itself is exactly 1.
__device__ inline double squares_of(const std::byte* vector, const Rows& like) {
  double sum = 0;
  for_each_value(vector, like, [&](double value, int /*column*/) { sum = fma(value, value, sum); });
  return lanes_sum<lanes_per_row>(sum);
}

__device__ inline float framed_squares_of(const std::byte* vector, const Rows& like,
                                          float multiplier, const float* offsets) {
  float sum = 0;
  for_each_value(vector, like, [&](float value, int column) {
    const float framed = fmaf(value, multiplier, __ldg(offsets + column));
    sum = fmaf(framed, framed, sum);
  });
  return lanes_sum<lanes_per_row>(sum);
}

__device__ inline std::uint32_t direct_key(const Comparison& comparison, std::int64_t query,
                                           const std::byte* row) {
  const Rows& queries = comparison.queries;
  const Metric metric = comparison.ranking.metric;
  DirectSums sums;
  for (int first = part_of_row() * chunk_elements; row != nullptr && first < queries.dim;
       first += lanes_per_row * chunk_elements) {
    const Chunk own = load_chunk(row, comparison.lists.element, first);
    const Chunk other = load_chunk(queries.row(query), queries.element, first);
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) {
      const double x = own.values[i];
      const double q = other.values[i];
      sums.cross = metric == Metric::l2 ? fma(q - x, q - x, sums.cross) : fma(q, x, sums.cross);
      if (metric == Metric::cosine) sums.row_squares = fma(x, x, sums.row_squares);
    }
  }
  sums.cross = lanes_sum<lanes_per_row>(sums.cross);
  if (metric == Metric::cosine) sums.row_squares = lanes_sum<lanes_per_row>(sums.row_squares);
  return comparison.ranking.key(comparison.facts[query], sums);
}

}  // namespace halfnn::kernels::gpu
