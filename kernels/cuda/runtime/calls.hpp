// Calls of the CUDA runtime that check their status and throw.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string_view>

namespace halfnn::kernels::gpu {

/// Throws OutOfDeviceMemory or DeviceError unless `status` is success.
void check(cudaError_t status, std::string_view doing);

inline void check_launch(std::string_view doing) { check(cudaGetLastError(), doing); }

/// Raises a kernel's limit of dynamic shared memory. All threads that launch the kernel share the
/// limit, so `most_bytes` must be the most that any launch of it takes.
template <class Kernel>
void reserve_shared_memory(Kernel* kernel, int most_bytes) {
  check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                             cudaFuncAttributeMaxDynamicSharedMemorySize, most_bytes),
        "reserving shared memory");
}

/// Enqueues a copy in any direction.
void copy_bytes(void* to, const void* from, std::int64_t bytes, cudaStream_t stream);

template <class T>
void copy(T* to, const T* from, std::int64_t count, cudaStream_t stream) {
  copy_bytes(to, from, count * std::int64_t{sizeof(T)}, stream);
}

/// Enqueues setting every byte of `count` values.
template <class T>
void fill_bytes(T* to, int byte, std::int64_t count, cudaStream_t stream) {
  if (count > 0) check(cudaMemsetAsync(to, byte, count * sizeof(T), stream), "clearing scratch");
}

inline void wait(cudaStream_t stream) { check(cudaStreamSynchronize(stream), "running kernels"); }

}  // namespace halfnn::kernels::gpu
