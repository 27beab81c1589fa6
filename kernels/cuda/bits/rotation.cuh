// Applies a BitCode's rotation to the vector that a block holds.
//
// With b blocks in the width, the seven steps of a round take the columns m, m + b, m + 2b and so
// on, and leave their Hadamard transform in block m. So one team of eight lanes takes each block.
#pragma once

#include "cuda/shortlist/vector.cuh"

namespace halfnn::kernels::gpu {

static_assert(BitCode::block == lanes_per_row * chunk_elements);

class Rotation {
 public:
  __device__ explicit Rotation(const BitCode& code)
      : code_(code), blocks_(code.width / BitCode::block), is_idle_(own_column() >= code.width) {}

  /// Rotates this thread's chunk. The whole block must call this, and it overwrites the block's
  /// dynamic shared memory.
  __device__ void apply(Chunk& chunk) const {
#pragma unroll 1
    for (int round = 0; round < BitCode::rounds; ++round) {
      multiply_by_signs(chunk, round);
      exchange(chunk, in_order(), 1, strided(), blocks_);
      hadamard(chunk, BitCode::block, true);
    }
  }

  __device__ void undo(Chunk& chunk) const {
#pragma unroll 1
    for (int round = BitCode::rounds - 1; round >= 0; --round) {
      hadamard(chunk, BitCode::block, true);
      exchange(chunk, strided(), blocks_, in_order(), 1);
      multiply_by_signs(chunk, round);
    }
  }

 private:
  // These two give where a thread's values start in shared memory. A gap follows each eighth of the
  // vector, so that the lanes of a team read different banks.
  __device__ int in_order() const { return own_column() + 4 * (threadIdx.x / blocks_); }
  __device__ int strided() const {
    return part_of_row() * (chunk_elements * blocks_ + 4) + threadIdx.x / lanes_per_row;
  }

  __device__ void multiply_by_signs(Chunk& chunk, int round) const {
    if (is_idle_) return;
    const auto signs = Pack<float, chunk_elements>::load(
        reinterpret_cast<const std::byte*>(code_.resident.signs + round * code_.width),
        own_column());
#pragma unroll
    for (int i = 0; i < chunk_elements; i += 2) {
      chunk.values[i] *= signs.pair(i / 2).x;
      chunk.values[i + 1] *= signs.pair(i / 2).y;
    }
  }

  __device__ void exchange(Chunk& chunk, int to, int to_step, int from, int from_step) const {
    auto* shared = reinterpret_cast<float*>(dynamic_memory);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < chunk_elements && !is_idle_; i += 4) {
      const float* four = chunk.values + i;
      if (to_step == 1) {
        *reinterpret_cast<float4*>(shared + to + i) = {four[0], four[1], four[2], four[3]};
        continue;
      }
#pragma unroll
      for (int j = 0; j < 4; ++j) shared[to + (i + j) * to_step] = four[j];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < chunk_elements && !is_idle_; ++i)
      chunk.values[i] = shared[from + i * from_step];
  }

  const BitCode& code_;
  int blocks_;
  bool is_idle_;
};

}  // namespace halfnn::kernels::gpu
