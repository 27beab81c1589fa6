// Pieces that a whole block runs together.
#pragma once

#include "cuda/device/warp.cuh"

namespace halfnn::kernels::gpu {

/// The block's dynamic shared memory.
extern __shared__ __align__(128) uint4 dynamic_memory[];

/// Combines a value over the block in a fixed order, and gives every thread the result.
template <class T, class Combine>
__device__ T across_block(T value, Combine combine) {
  __shared__ T of_warps[warp_size];
  value = across_lanes(value, combine);
  const int warps = blockDim.x / warp_size;
  if (warps == 1) return value;
  __syncthreads();
  if (lane_id() == 0) of_warps[warp_id()] = value;
  __syncthreads();
  value = of_warps[0];
  for (int warp = 1; warp < warps; ++warp) value = combine(value, of_warps[warp]);
  return value;
}

template <class T>
__device__ T block_sum(T value) {
  return across_block(value, [](T a, T b) { return a + b; });
}

}  // namespace halfnn::kernels::gpu
