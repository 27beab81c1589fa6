// Measures what codes lose, against the true neighbours of some queries.
#pragma once

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// Measures `RecallModel::by_depth` for `part`, which is either `whole` or a filtered view of it.
/// If the true neighbours cannot be known, it returns the curves that `part` has.
Curves measure_rerank_curves(const Snapshot& part, const Snapshot& whole);

}  // namespace halfnn::engine
