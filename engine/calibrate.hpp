// Measures the recall curves of a new index.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "snapshot.hpp"

namespace halfnn::engine {

/// Enough that a recall of 0.95 at k = 1 is measured to within 0.01.
inline constexpr std::int64_t calibration_queries = 4096;

/// Finds each query's true neighbours by one exact search, and counts how many probes reach them.
///
/// `labels` gives the list of each id. Where the queries are rows of the index, `own_ids` gives
/// their ids, which do not count as neighbours. The queries are in random order.
std::vector<RecallCurve> calibrate(const Snapshot& snapshot, const kernels::Matrix& queries,
                                   std::span<const std::int64_t> own_ids,
                                   std::span<const std::int32_t> labels, const Progress& progress);

}  // namespace halfnn::engine
