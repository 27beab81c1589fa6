// Drops an index's originals, and keeps what it needs to measure recall without them.
#pragma once

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// Finds the snapshot's GroundTruth, and then leaves it only its codes. It does nothing to a
/// snapshot that is not compressed or has no originals. The codes must have no second lists.
void drop_originals(Snapshot& snapshot);

}  // namespace halfnn::engine
