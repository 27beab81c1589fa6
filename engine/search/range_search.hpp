// Finds the rows within a radius.
#pragma once

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// A range search starts with a search for this many neighbours.
inline constexpr std::int64_t first_range_k = 32;

/// Checks the arguments of a range search, and returns the queries once they have arrived.
kernels::Matrix accept_range_search(const Snapshot& snapshot, View queries, float radius,
                                    const RangeOptions& options);

/// The filter in `options` is ignored, because the caller has already applied it to `snapshot`.
RangeNeighbors range_search(const Snapshot& snapshot, const kernels::Matrix& queries, float radius,
                            const RangeOptions& options, const Boost& boost);

}  // namespace halfnn::engine
