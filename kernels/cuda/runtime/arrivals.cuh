// The device's side of Arrivals.
#pragma once

#include <cuda/atomic>

#include "cuda/runtime/chain.cuh"
#include "cuda/runtime/signals.hpp"

namespace halfnn::kernels::gpu {

using Mark = cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device>;

/// Marks a run of queries as arrived. One thread calls this, after a barrier that follows the
/// block's writes of the run.
__device__ inline void announce(const Arrivals& arrivals, std::int64_t run) {
  Mark(arrivals.marks[run]).store(arrivals.batch, cuda::memory_order_release);
}

/// Waits until the queries [first, last) have arrived. The whole block must call this.
__device__ inline void await_arrival(const Arrivals& arrivals, std::int64_t first,
                                     std::int64_t last) {
  constexpr unsigned pause_nanoseconds = 200;
  if (arrivals.marks == nullptr) return;
  if (const std::int64_t run = first / Arrivals::run + threadIdx.x; run * Arrivals::run < last) {
    while (Mark(arrivals.marks[run]).load(cuda::memory_order_acquire) != arrivals.batch) {
      __nanosleep(pause_nanoseconds);
    }
  }
  __syncthreads();
}

}  // namespace halfnn::kernels::gpu
