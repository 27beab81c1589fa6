// Searches lists that lie off the device, a window at a time.
#pragma once

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// The task's results are in host memory.
void stream(const Snapshot& snapshot, const ListStore& store, const kernels::SearchTask& task);

}  // namespace halfnn::engine
