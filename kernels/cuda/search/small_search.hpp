// Searches a few queries with three launches and no copies. cuda/scan/small_work.hpp says how.
#pragma once

#include "cuda/plan/gpu.hpp"
#include "cuda/runtime/workspace.hpp"

namespace halfnn::kernels::gpu {

/// Returns false if the task is too large for this path, or ties overflowed it. The results are
/// then still to be written.
bool search_small(const SearchTask& task, Workspace& workspace, const Gpu& gpu);

}  // namespace halfnn::kernels::gpu
