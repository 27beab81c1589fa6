// Keeps the ground truth of an index without originals up to date, as rows pass through its
// updates.
#pragma once

#include <span>

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// Enters an update in the snapshot's ground truth, if it has any. `rows` have `ids`, and replace
/// any other rows that do. With no rows, those ids are removed. A calibration query that was a copy
/// of such a row is removed with it.
void update_ground_truth(Snapshot& snapshot, std::span<const std::int64_t> ids,
                         const kernels::Matrix& rows = {});

}  // namespace halfnn::engine
