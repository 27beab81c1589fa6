// The selections that need the host between their steps.
#pragma once

#include <span>

#include "cuda/search/scratch.hpp"

namespace halfnn::kernels::gpu {

/// Writes the results of `queries` by direct distances, which works for any data and keeps its hits
/// within the sort buffer. The queries' lists must be picked and their bounds set already.
void search_directly(const Scratch& scratch, const Comparison& comparison,
                     std::span<const int> queries, cudaStream_t stream);

/// Writes the results of every query whose survivors fit, for a k too large for a block.
void select_by_sorting(const Scratch& scratch, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
