// Chooses a row's second list, and finds the row from its code there.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/shortlist/shortlist.hpp"

namespace halfnn::kernels::gpu {

/// Writes each row's second centroid, given its first in `labels` and its `count` nearest in
/// `nearest`. The shortlist holds the rows' halves.
void choose_seconds(const Shortlist& shortlist, std::int64_t rows, const CentroidTable& table,
                    const std::int32_t* labels, const std::int32_t* nearest, int count,
                    std::int32_t* seconds, cudaStream_t stream);

/// Implements BitCoder::relink.
void relink(const Lists& codes, const std::int32_t* numbers, int count, cudaStream_t stream);

/// Implements BitCoder::find_homes. `slots` is scratch for `2 * depth` values for each query.
void find_homes(const Lists& codes, std::int64_t* addresses, std::int64_t queries, int depth,
                int most, int* slots, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
