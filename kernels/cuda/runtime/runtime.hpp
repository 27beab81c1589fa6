// Error checks and owners for the CUDA runtime's handles.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "kernels/backend.hpp"

namespace halfnn::kernels::gpu {

/// Throws OutOfDeviceMemory or DeviceError unless `status` is success.
void check(cudaError_t status, std::string_view doing);

inline void check_launch(std::string_view doing) { check(cudaGetLastError(), doing); }

/// The limit is shared by all threads that launch a kernel, so it is always the most that it takes.
template <class Kernel>
void reserve_shared_memory(Kernel* kernel, int most_bytes) {
  check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                             cudaFuncAttributeMaxDynamicSharedMemorySize, most_bytes),
        "reserving shared memory");
}

/// What an error says that an allocation was doing.
std::string allocating(std::int64_t bytes, std::string_view purpose);

/// Memory on the current device.
Buffer allocate(std::int64_t bytes, std::string_view purpose);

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

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

/// A stream that does not wait for the default one. The blocks of an urgent one are started first.
Owned<cudaStream_t> make_stream(bool urgent = false);

Owned<cudaEvent_t> make_event(unsigned flags);

/// Where kernels can write these bytes of the caller's, or null: pageable memory has no such place.
void* device_address(void* memory, std::int64_t bytes);

/// Makes a device current, and gives the caller's back afterwards.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int previous_ = 0;
  int current_;
};

}  // namespace halfnn::kernels::gpu
