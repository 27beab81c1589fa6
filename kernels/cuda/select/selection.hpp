// Bounds each query's answer, and selects its nearest rows from the survivors.
#pragma once

#include <cstdint>

#include "cuda/device/comparison.hpp"
#include "cuda/device/hit.hpp"
#include "cuda/probe/group.hpp"

namespace halfnn::kernels::gpu {

/// Sets each query's bound from its k-th best group, and its survivor count to zero. A stray query
/// is marked as overflowed.
void set_bounds(const Comparison& comparison, Groups groups, int k, Survivors survivors,
                Chain chain);

/// Tightens the bounds, using the survivors so far. If the scan `restarts`, the survivors are then
/// dropped, and only the queries that overflowed are given new bounds.
void tighten_bounds(const Comparison& comparison, int k, Survivors survivors, bool restarts,
                    Chain chain);

/// Drops the candidates that k others surely beat, and turns the rest into hits.
void rescore(const Comparison& comparison, int k, Survivors survivors, Chain chain);

/// Makes a hit of each of `survivors.capacity` addresses for each query. An address of -1 gives a
/// placeholder.
void compute_hits(const Comparison& comparison, const std::int64_t* addresses, Survivors survivors,
                  cudaStream_t stream);

/// Writes the results of the queries whose survivors fit, and sets `*overflowed` if any did not.
/// k is at most `most_block_k`. If the survivors are still `candidates`, it first rescores them.
void select_best(const Comparison& comparison, Survivors survivors, bool candidates,
                 Results results, int* overflowed, Chain chain);

/// Copies the distances at `count` places to `to`, once the chain's last kernel has written them.
void peek(const float* distances, const std::int64_t* places, int count, float* to, Chain chain);

}  // namespace halfnn::kernels::gpu
