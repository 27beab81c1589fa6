#include "mpi/ranks/placement.hpp"

#include <fmt/format.h>

#ifdef HALFNN_CUDA
#include <cuda_runtime_api.h>
#endif

#include <algorithm>

#include "frontend/common/console.hpp"

#include "kernels/host/parallel.hpp"

namespace halfnn::cli::mpi {
namespace {

/// Returns 0 on any error. The library reports the cause if it is later asked for a GPU.
int gpu_count() {
  int count = 0;
#ifdef HALFNN_CUDA
  cudaGetDeviceCount(&count);
#endif
  return count;
}

/// The cores that the rank is bound to, or an even share if it is not bound so narrowly.
int threads_for(int ranks) {
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  const int share = std::min(cores, kernels::cgroup_cores().value_or(cores)) / ranks;
  return std::max(1, std::min(kernels::usable_cores(), share));
}

}  // namespace

Common placed(Common common, const Job& job) {
  if (common.threads == 0) common.threads = threads_for(job.local_size());
  Device& device = common.device;
  const int gpus = device.type == Device::Type::cpu ? 0 : gpu_count();
  if (device.ordinal < gpus) device.ordinal = (device.ordinal + job.local_rank()) % gpus;
  int all_lack_one = gpus == 0 ? 1 : 0;
  take_least({&all_lack_one, 1});
  if (gpus == 0 && all_lack_one == 0 && device.type == Device::Type::automatic) {
    log_warning(machine_name() + " has no GPU, so its ranks use the CPU and hold up the others");
  }
  return common;
}

void use_device([[maybe_unused]] Device device) {
#ifdef HALFNN_CUDA
  if (device.type != Device::Type::cpu) cudaSetDevice(device.ordinal);
#endif
}

Pinned pinned([[maybe_unused]] std::span<std::byte> bytes) {
#ifdef HALFNN_CUDA
  if (bytes.empty()) return nullptr;
  const cudaError_t status = cudaHostRegister(bytes.data(), bytes.size(),
                                              cudaHostRegisterPortable | cudaHostRegisterMapped);
  if (status == cudaSuccess) return {bytes.data(), cudaHostUnregister};
  log_warning(fmt::format("cannot pin shared memory ({}), so --no-shared-memory may be faster",
                          cudaGetErrorString(status)));
#endif
  return nullptr;
}

}  // namespace halfnn::cli::mpi
