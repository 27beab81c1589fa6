// Launches the kernels of a Chain. Before Hopper, kernels of one stream never overlap.
#pragma once

#include <cstdint>
#include <string_view>

#include "cuda/runtime/calls.hpp"
#include "cuda/runtime/chain.hpp"

namespace halfnn::kernels::gpu {

/// Lets the stream's next kernel start early, if it was launched to overlap. It starts only once
/// every block of this kernel has made this call. Those blocks are then all running, so it can wait
/// for them without a deadlock.
__device__ inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Returns once the previous kernel in the stream has ended and its writes can be read.
__device__ inline void await_last_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

/// The first step of a chained kernel. It waits for the previous kernel before it lets the next one
/// start. So only one kernel waits at a time, which matters because waiting blocks hold room that
/// other streams could use.
__device__ inline void take_turn() {
  await_last_kernel();
  let_next_kernel_start();
}

struct Grid {
  std::int64_t blocks;
  int threads;
  int shared_bytes = 0;
};

/// Launches a kernel in a chain. Every block of the kernel must call `await_last_kernel`, or later
/// kernels could overtake the one before it.
template <class... Parameters, class... Arguments>
void launch_in(Chain chain, std::string_view doing, void (*kernel)(Parameters...), Grid grid,
               const Arguments&... arguments) {
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{static_cast<unsigned>(grid.blocks),
                                  static_cast<unsigned>(grid.threads),
                                  static_cast<std::size_t>(grid.shared_bytes),
                                  chain.stream,
                                  &early,
                                  chain.overlaps ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), doing);
}

}  // namespace halfnn::kernels::gpu
