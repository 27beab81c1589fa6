// Keeps the ground truth up to date as an index that has dropped its originals gains and loses
// rows.
#pragma once

#include <span>

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// Records an update in the snapshot's ground truth, if it has any. `rows` are added under `ids`,
/// and replace any rows that had those ids. If `rows` is empty, the ids are removed. A calibration
/// query that was a copy of a replaced or removed row is removed with it.
void update_ground_truth(Snapshot& snapshot, std::span<const std::int64_t> ids,
                         const kernels::Matrix& rows = {});

}  // namespace halfnn::engine
