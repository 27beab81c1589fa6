// Searches lists of bit codes, or of packed bits. cuda/bits/scans.hpp says how.
#pragma once

#include "cuda/plan/gpu.hpp"
#include "cuda/runtime/memory_pool.hpp"
#include "cuda/runtime/workspace.hpp"
#include "kernels/bits/coder.hpp"

namespace halfnn::kernels::gpu {

/// Implements Searcher::search or, given a `reranking` that `finishes_in_one_kernel`,
/// BitCoder::search_and_rerank. Under hamming, the task must not ask for its nearest lists.
void search_bits(const SearchTask& task, const Reranking* reranking, Workspace& workspace,
                 MemoryPool& pool, const Gpu& gpu);

}  // namespace halfnn::kernels::gpu
