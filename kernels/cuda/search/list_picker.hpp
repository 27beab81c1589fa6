// Finds the nearest centroids of queries, outside a search.
#pragma once

#include "cuda/plan/gpu.hpp"
#include "cuda/runtime/memory_pool.hpp"
#include "cuda/runtime/workspace.hpp"

namespace halfnn::kernels::gpu {

/// Does what Searcher::pick does, into the memory of either the host or the GPU.
void pick_nearest(Matrix queries, const NearestLists& nearest, std::int32_t* lists,
                  Workspace& workspace, MemoryPool& pool, const Gpu& gpu);

}  // namespace halfnn::kernels::gpu
