// Host memory that a GPU copies at full speed.
#pragma once

#include <memory_resource>

#include "halfnn/export.hpp"

namespace halfnn {

/// Page-locked memory, or ordinary memory on a machine with no GPU. Allocating is slow, so keep the
/// buffers:
///
///     std::pmr::vector<float> distances(queries * k, halfnn::pinned_memory());
HALFNN_API std::pmr::memory_resource* pinned_memory();

}  // namespace halfnn
