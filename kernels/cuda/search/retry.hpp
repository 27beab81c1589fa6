// The selections that need the host between their steps.
#pragma once

#include <span>

#include "cuda/search/scratch.hpp"

namespace halfnn::kernels::gpu {

/// Writes the results of `queries` by a path that is right for any data, in the buffer's memory.
/// Their lists are picked and their bounds set already.
void search_directly(const Scratch& scratch, const Comparison& comparison,
                     std::span<const int> queries, cudaStream_t stream);

/// Writes the results of every query whose survivors fit, for a k too large for a block.
void select_by_sorting(const Scratch& scratch, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
