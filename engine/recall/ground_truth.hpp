// Measures what codes lose, against the true neighbours of some queries.
//
// An index without its originals cannot search for those again. It keeps them up to date instead,
// as rows pass through its updates.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// For the first of an index's calibration queries: every row within a radius of each.
struct GroundTruth {
  static constexpr std::int64_t most_queries = 1024;
  /// Well over the largest k that is measured, so that removals leave enough.
  static constexpr std::int64_t most_rows = 160;

  Neighbors nearest;  ///< Padded with id -1.
  std::vector<float> radii;
};

/// The curves of `Measures::by_depth` for `part`, which is `whole` or some rows filtered from its
/// originals.
Curves measure_rerank_curves(const Snapshot& part, const Snapshot& whole);

/// Makes the codes the snapshot's only lists.
void drop_originals(Snapshot& snapshot);

/// Tells the ground_truth, if there are any, of an update. `rows` have `ids`, and replace any
/// others that do. With no rows, those are removed. A query that was such a row goes with it.
void update_ground_truth(Snapshot& snapshot, std::span<const std::int64_t> ids,
                         const kernels::Matrix& rows = {});

}  // namespace halfnn::engine
