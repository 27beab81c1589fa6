// Batch search on the GPU.
#pragma once

#include "cuda/plan/gpu.hpp"
#include "cuda/runtime/workspace.hpp"

namespace halfnn::kernels::gpu {

/// The path that takes any task.
void search_in_batches(const SearchTask& task, Workspace& workspace, const Gpu& gpu);

/// As Backend::rerank.
void rerank(const SearchTask& task, const std::int64_t* addresses, int depth, Workspace& workspace);

}  // namespace halfnn::kernels::gpu
