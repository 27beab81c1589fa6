// One vector in the hands of one block, each of whose threads holds a chunk of it.
#pragma once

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
    reserve_shared_memory(kernel, vector_floats(most_vector_threads * chunk_elements) * sizeof(float));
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

/// Copies the block's vector to shared memory, padded, and returns its address there. Unless `from`
/// is `to.data`, it goes there as well. `from` may be across the bus, so it is read once.
__device__ inline const std::byte* stage_vector(Arriving from, const Rows& to) {
  const std::byte* source = from.data + blockIdx.x * from.stride;
  auto* staged = reinterpret_cast<std::byte*>(dynamic_memory);
  const auto bytes = static_cast<int>(to.dim * size_of(to.element));
  const auto stride = static_cast<int>(to.stride());
  const bool aligned = reinterpret_cast<std::uintptr_t>(source) % sizeof(uint4) == 0;
  const int words = aligned ? bytes / sizeof(uint4) : 0;
#pragma unroll 4
  for (int i = threadIdx.x; i < words; i += blockDim.x) {
    dynamic_memory[i] = reinterpret_cast<const uint4*>(source)[i];
  }
#pragma unroll 8
  for (int i = words * sizeof(uint4) + threadIdx.x; i < stride; i += blockDim.x) {
    staged[i] = i < bytes ? source[i] : std::byte{0};
  }
  __syncthreads();
  for (int i = threadIdx.x; from.data != to.data && i < stride / sizeof(uint4); i += blockDim.x) {
    reinterpret_cast<uint4*>(to.row(blockIdx.x))[i] = dynamic_memory[i];
  }
  return staged;
}

/// Returns this thread's chunk of a vector, which is zeros past the vector's end.
__device__ inline Chunk own_chunk(const PlainVector& vector) {
  return own_column() < vector.dim() ? vector.chunk(own_column()) : Chunk{};
}

/// Gives every thread what `squares_of` gives a team, so that all paths frame a vector alike.
__device__ inline double block_squares_of(const PlainVector& vector) {
  const double squares = warp_id() == 0 ? squares_of(vector) : 0;
  return block_sum(threadIdx.x == 0 ? squares : 0.0);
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

/// Writes the halves and the Halving of the block's query, given its chunks in the frame.
__device__ inline void halve(Chunk chunk, float multiplier, const Shortlist& shortlist) {
  constexpr int longest_exponent = 14;
  const float length = sqrtf(block_sum(squares_in(chunk)));
  const float unit = scalbnf(1, max(0, ilogbf(fmaxf(length, 1)) - longest_exponent));
  float errors = 0;
#pragma unroll
  for (float& value : chunk.values) {
    const float scaled = value * (1 / unit);
    value = __half2float(__float2half_rn(scaled));
    errors = fmaf(scaled - value, scaled - value, errors);
  }
  if (own_column() < shortlist.halves.dim) {
    write_operands(chunk, shortlist.halves, blockIdx.x, own_column());
  }
  const Halving halving{multiplier, unit, block_sum(squares_in(chunk)) * unit * unit,
                        sqrtf(block_sum(errors)) * unit};
  if (threadIdx.x == 0) shortlist.halvings[blockIdx.x] = halving;
}

}  // namespace halfnn::kernels::gpu
