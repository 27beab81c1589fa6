// A stream whose kernels may start before the one before them has ended.
#pragma once

#include <cuda_runtime_api.h>

namespace halfnn::kernels::gpu {

/// If a chain `overlaps`, a kernel's blocks take their places while the last kernel ends, and wait
/// there. That hides some microseconds for each launch.
struct Chain {
  cudaStream_t stream;
  bool overlaps = false;
};

}  // namespace halfnn::kernels::gpu
