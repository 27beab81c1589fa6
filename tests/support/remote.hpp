// A CPU back end that behaves as a GPU's does, so that the engine's branches for a device run on
// any machine.
#pragma once

#include <memory>

#include "kernels/backend.hpp"

namespace halfnn::testing {

/// Its memory is protected except during its own calls, so an engine that touches that memory from
/// the host crashes the test.
std::shared_ptr<kernels::Backend> make_remote_backend(int threads);

}  // namespace halfnn::testing
