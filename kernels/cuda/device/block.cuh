// Pieces that a whole block runs together.
#pragma once

#include "cuda/device/warp.cuh"

namespace halfnn::kernels::gpu {

/// The block's dynamic shared memory.
extern __shared__ __align__(128) uint4 dynamic_memory[];

/// Combines the values that the warps hold, in a fixed order, and gives every thread the result.
template <class T, class Combine>
__device__ T across_warps(T value, Combine combine) {
  __shared__ T of_warps[warp_size];
  const int warps = blockDim.x / warp_size;
  if (warps == 1) return value;
  __syncthreads();
  if (lane_id() == 0) of_warps[warp_id()] = value;
  __syncthreads();
  value = of_warps[0];
#pragma unroll 1
  for (int warp = 1; warp < warps; ++warp) value = combine(value, of_warps[warp]);
  return value;
}

template <class T>
__device__ T block_sum(T value) {
  return across_warps(lanes_sum(value), [](T a, T b) { return a + b; });
}

}  // namespace halfnn::kernels::gpu
