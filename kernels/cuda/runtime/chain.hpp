// A stream whose kernels may start before the one before them has ended.
#pragma once

#include <cuda_runtime_api.h>

namespace halfnn::kernels::gpu {

/// If a chain `overlaps`, a kernel's blocks become resident while the previous kernel is still
/// running, and wait on the GPU for it to end. That hides some microseconds for each launch.
struct Chain {
  cudaStream_t stream;
  bool overlaps = false;
};

}  // namespace halfnn::kernels::gpu
