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

}  // namespace halfnn::engine
