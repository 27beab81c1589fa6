// Finds the rows within a radius.
#pragma once

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// The filter in `options` is ignored, because the caller has already applied it to `snapshot`.
RangeNeighbors range_search(const Snapshot& snapshot, View queries, float radius,
                            const RangeOptions& options);

}  // namespace halfnn::engine
