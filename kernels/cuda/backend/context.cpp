#include "cuda/backend/context.hpp"

#include "cuda/edit/rows.hpp"
#include "cuda/small/small.hpp"

namespace halfnn::kernels::gpu {

Context::Context(int ordinal, const CudaTuning& overrides)
    : ordinal_(ordinal),
      searches_(ordinal, 4, false, overrides.on_overrun),
      chores_(ordinal, 4, true, overrides.on_overrun) {
  const DeviceScope scope(ordinal);
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "reading the GPU's properties");
  name_ = "cuda:" + std::to_string(ordinal) + " (" + properties.name + ")";
  const int code_architecture = kernel_architecture();
  if (code_architecture == 0) {
    throw DeviceError("this build of halfnn has no code for " + name_ + ", of compute capability " +
                      std::to_string(properties.major) + "." + std::to_string(properties.minor));
  }
  gpu_ =
      describe_gpu({.architecture = 10 * properties.major + properties.minor,
                    .code_architecture = code_architecture,
                    .multiprocessors = properties.multiProcessorCount,
                    .shared_bytes = static_cast<std::int64_t>(properties.sharedMemPerBlockOptin)},
                   overrides);
  prepare_small_pick();
  is_integrated_ = properties.integrated != 0 || overrides.integrated;
  pool_ = std::make_shared<MemoryPool>(
      ordinal, properties.memoryPoolsSupported != 0 && overrides.memory_pools);
  pin_memory_through(ordinal);
}

}  // namespace halfnn::kernels::gpu
