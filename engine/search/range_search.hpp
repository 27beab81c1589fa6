// Finds the rows within a radius.
#pragma once

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// Ignores the filter of `options`.
RangeNeighbors range_search(const Snapshot& snapshot, View queries, float radius,
                            const RangeOptions& options);

}  // namespace halfnn::engine
