// Builds a snapshot: trains centroids, fills the lists and measures recall.
#pragma once

#include "build/blocks.hpp"
#include "store/snapshot.hpp"

namespace halfnn::engine {

/// Every `build` ignores the device and the threads in `options`, which the caller has resolved.
Snapshot build(const Compute& compute, View view, const BuildOptions& options);
Snapshot build(const Compute& compute, const RowSource& source, const BuildOptions& options);

/// Builds with the resources of an existing index. Of `options.memory`, only a request to drop the
/// originals has any effect. The caller has checked the ids. `named_kind` tells whether the user
/// chose the kind, which an index that is trained again does not pass on in `options`.
Snapshot build(const std::shared_ptr<const Resources>& resources, Feed feed,
               const BuildOptions& options, bool named_kind = true);

/// Chooses the placements for the originals and the codes of this many rows. A layout is null if
/// the index has no such store.
PlacementPolicy::Placements placements_for(const PlacementPolicy& policy, std::int64_t rows,
                                           const Layout* of_rows, const Layout* of_codes);

}  // namespace halfnn::engine
