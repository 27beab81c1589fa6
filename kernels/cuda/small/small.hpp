// The kernels that only a small batch uses. cuda/scan/small_work.hpp says how they work together.
#pragma once

#include <cstdint>

#include "cuda/device/comparison.hpp"
#include "cuda/device/hit.hpp"
#include "cuda/probe/group.hpp"
#include "cuda/scan/small_work.hpp"

namespace halfnn::kernels::gpu {

/// Raises the limit of shared memory for `small_pick`, on the current device.
void prepare_small_pick();

/// Reads the queries from `dense`, fills the comparison's queries, operands and `facts`, picks the
/// lists and leaves the scan its work items. `scores` holds `table.pitch()` values for each query.
/// If the lists are `chosen` already, it takes those instead.
void small_pick(const std::byte* dense, const Comparison& comparison, QueryFacts* facts,
                CentroidTable table, std::uint32_t* scores, const std::int32_t* chosen, Pass pass,
                SmallWork work, Signals* signals, Chain chain);

/// Scans PQ codes by look-up tables.
void small_codes(const Comparison& comparison, SmallWork work, cudaStream_t stream);

/// Writes the results, or else signals an overflow. It leaves the counters of `work` at zero.
void small_select(const Comparison& comparison, SmallWork work, Results results, Signals* signals,
                  Chain chain);

}  // namespace halfnn::kernels::gpu
