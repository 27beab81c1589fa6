// One vector in the hands of one block, each of whose threads holds a chunk of it.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/device/block.cuh"
#include "cuda/device/query.cuh"
#include "cuda/runtime/chain.cuh"
#include "cuda/shortlist/shortlist.hpp"

namespace halfnn::kernels::gpu {

inline constexpr int most_vector_threads = 1024;

/// The floats of shared memory that a vector of this width needs, with the gaps that a rotation
/// leaves in it.
constexpr int vector_floats(int width) { return width + 4 * lanes_per_row; }

/// Launches one block for each of `count` vectors of at most `width` values.
template <class... Parameters, class... Arguments>
void launch_on_vectors(Chain chain, std::string_view doing, void (*kernel)(Parameters...),
                       std::int64_t count, int width, const Arguments&... arguments) {
  constexpr int unreserved_bytes = 32 << 10;
  const int bytes = vector_floats(width) * sizeof(float);
  if (bytes > unreserved_bytes) {
    reserve_shared_memory(kernel,
                          vector_floats(most_vector_threads * chunk_elements) * sizeof(float));
  }
  launch_in(chain, doing, kernel, {count, round_up(width / chunk_elements, warp_size), bytes},
            arguments...);
}

__device__ inline int own_column() { return threadIdx.x * chunk_elements; }

__device__ inline float squares_in(const Chunk& chunk) {
  float sum = 0;
#pragma unroll
  for (const float value : chunk.values) sum = fmaf(value, value, sum);
  return sum;
}

/// Returns the block's vector, padded and aligned. Unless `from` is `to.data`, it is first copied
/// there, through shared memory. `from` may be across the bus, so it is read once.
__device__ inline const std::byte* stage_vector(Arriving from, const Rows& to) {
  const std::byte* source = from.data + blockIdx.x * from.stride;
  if (from.data == to.data) return source;
  auto* staged = reinterpret_cast<std::byte*>(dynamic_memory);
  const auto bytes = static_cast<int>(to.dim * size_of(to.element));
  const auto stride = static_cast<int>(to.stride());
  const bool aligned = reinterpret_cast<std::uintptr_t>(source) % sizeof(uint4) == 0;
  const int words = aligned ? bytes / sizeof(uint4) : 0;
#pragma unroll 4
  for (int i = threadIdx.x; i < words; i += blockDim.x) {
    __pipeline_memcpy_async(dynamic_memory + i, source + i * sizeof(uint4), sizeof(uint4));
  }
  __pipeline_commit();
#pragma unroll 8
  for (int i = words * sizeof(uint4) + threadIdx.x; i < stride; i += blockDim.x) {
    staged[i] = i < bytes ? source[i] : std::byte{0};
  }
  __pipeline_wait_prior(0);
  __syncthreads();
  for (int i = threadIdx.x; i < stride / sizeof(uint4); i += blockDim.x) {
    reinterpret_cast<uint4*>(to.row(blockIdx.x))[i] = dynamic_memory[i];
  }
  return staged;
}

/// Returns this thread's chunk of a vector, which is zeros past the vector's end.
__device__ inline Chunk own_chunk(const PlainVector& vector) {
  return own_column() < vector.dim() ? vector.chunk(own_column()) : Chunk{};
}

/// Returns the squared length of the vector whose chunks the block holds.
__device__ inline double block_squares(const Chunk& chunk) {
  double sums[2] = {};
#pragma unroll
  for (int i = 0; i < chunk_elements; ++i) {
    const double value = chunk.values[i];
    sums[i % 2] = fma(value, value, sums[i % 2]);
  }
  return block_sum(sums[0] + sums[1]);
}

/// Brings this thread's chunk into the frame.
__device__ inline void frame_own_chunk(Chunk& chunk, int dim, float multiplier,
                                       const float* offsets) {
  // Within this limit, no sum of squares or of products overflows a float.
  constexpr float largest = 0x1p48F;
  if (own_column() >= dim) return;
  frame_chunk(chunk, multiplier, offsets + own_column());
#pragma unroll
  for (float& value : chunk.values) value = fminf(fmaxf(value, -largest), largest);
}

/// Writes the halves and the Halving of the block's query, given its chunks in the frame. Returns
/// its squared length there.
__device__ inline float halve(Chunk chunk, float multiplier, const Shortlist& shortlist) {
  constexpr int longest_exponent = 14;
  const float squares = block_sum(squares_in(chunk));
  float unit = 1;
  if (squares >= 1U << 2 * longest_exponent)
    unit = scalbnf(1, ilogbf(squares) / 2 - longest_exponent);
  const float per_unit = 1 / unit;
  float errors = 0;
#pragma unroll
  for (float& value : chunk.values) {
    const float scaled = value * per_unit;
    value = __half2float(__float2half_rn(scaled));
    errors = fmaf(scaled - value, scaled - value, errors);
  }
  if (own_column() < shortlist.halves.dim) {
    write_operands(chunk, shortlist.halves, blockIdx.x, own_column());
  }
  const Halving halving{multiplier, unit, block_sum(squares_in(chunk)) * unit * unit,
                        sqrtf(block_sum(errors)) * unit};
  if (threadIdx.x == 0) shortlist.halvings[blockIdx.x] = halving;
  return squares;
}

}  // namespace halfnn::kernels::gpu
