// Builds a snapshot: trains centroids, fills the lists and measures recall.
#pragma once

#include "snapshot.hpp"

namespace halfnn::engine {

/// Rows travel to the back end in blocks of this size, two at a time, which bounds the memory
/// besides the index.
inline constexpr std::int64_t build_block_bytes = std::int64_t{128} << 20;

/// Ignores the device and threads of `options`.
Snapshot build(const Compute& compute, View view, const BuildOptions& options,
               std::int64_t block_bytes = build_block_bytes);

}  // namespace halfnn::engine
