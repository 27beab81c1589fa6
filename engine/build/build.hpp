// Builds a snapshot: trains centroids, fills the lists and measures recall.
#pragma once

#include "build/blocks.hpp"
#include "store/snapshot.hpp"

namespace halfnn::engine {

/// These ignore the device and threads of `options`.
Snapshot build(const Compute& compute, View view, const BuildOptions& options);
Snapshot build(const Compute& compute, const RowSource& source, const BuildOptions& options);

/// In the memory of another index. Of `options.memory`, only dropping the originals counts.
Snapshot build(const std::shared_ptr<const Resources>& resources, Feed feed,
               const BuildOptions& options);

/// Where lists of this many rows belong. Either layout may be null.
PlacementPolicy::Placements placements_for(const PlacementPolicy& policy, std::int64_t rows,
                                           const Layout* of_rows, const Layout* of_codes);

}  // namespace halfnn::engine
