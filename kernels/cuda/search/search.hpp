// Batch search on the GPU.
#pragma once

#include "cuda/plan/gpu.hpp"
#include "cuda/runtime/workspace.hpp"

namespace halfnn::kernels::gpu {

/// Searches by the large-batch path, which takes any task. It splits the queries into batches that
/// fit the scratch.
void search_in_batches(const SearchTask& task, Workspace& workspace, const Gpu& gpu);

/// Implements Searcher::rerank.
void rerank(const SearchTask& task, const std::int64_t* addresses, int depth, Workspace& workspace);

}  // namespace halfnn::kernels::gpu
