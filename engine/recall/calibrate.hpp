// Measures the recall curves of an index.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "recall/sample.hpp"

namespace halfnn::engine {

/// Gives the list that holds each id. If the index has second lists, each id's own list is followed
/// by the centroid of its second one.
using ListsOf = std::function<std::vector<std::int32_t>(std::span<const std::int64_t>)>;

/// Finds each query's true neighbours by exact search, and counts how many probes reach them.
///
/// Where the queries are rows of the index, `own_ids` gives their ids. Those rows and their
/// copies do not count as neighbours. The queries are in random order.
ProbeCurves calibrate(const Snapshot& snapshot, const kernels::Matrix& queries,
                      std::span<const std::int64_t> own_ids, const ListsOf& lists_of,
                      const Progress& progress);

/// Measures recall against probes for `part`, which is either `whole` or a filtered view of it. It
/// uses up to `queries` of the tuning queries or held-out rows of `whole`.
ProbeCurves calibrate(const Snapshot& part, const Snapshot& whole, std::int64_t queries,
                      const Progress& progress = {});

}  // namespace halfnn::engine
