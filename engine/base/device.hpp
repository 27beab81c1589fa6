// Chooses the back end for a device.
#pragma once

#include <memory>

#include "halfnn/options.hpp"
#include "kernels/backend.hpp"

namespace halfnn::engine {

/// A back end, and the threads for the work that stays on the host.
struct Compute {
  std::shared_ptr<kernels::Backend> backend;
  int threads = 1;
};

Compute open_device(Device device, int threads);

/// Makes `backend` the one that indexes get for GPU `ordinal`, for as long as it lives. Tests use
/// this to run the public interface on back ends of their own.
void install_gpu(int ordinal, const std::shared_ptr<kernels::Backend>& backend);

}  // namespace halfnn::engine
