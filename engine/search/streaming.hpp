// Searches lists that lie off the device, a window at a time.
#pragma once

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// Searches `store` by passing it through the device. The task's output must be in host memory.
void stream(const Snapshot& snapshot, const ListStore& store, const kernels::SearchTask& task);

}  // namespace halfnn::engine
