// Builds a snapshot: trains centroids, fills the lists and measures recall.
#pragma once

#include "blocks.hpp"
#include "snapshot.hpp"

namespace halfnn::engine {

/// Rows travel to the back end in blocks of this size, two at a time, which bounds the memory
/// besides the index.
inline constexpr std::int64_t build_block_bytes = std::int64_t{128} << 20;

/// Below this, scanning every row costs little more than choosing lists would.
inline constexpr std::int64_t fewest_rows_for_lists = 50'000;

void require_list_count(std::int64_t lists);

/// Ignores the device and threads of `options`.
Snapshot build(const Compute& compute, View view, const BuildOptions& options,
               std::int64_t block_bytes = build_block_bytes);

}  // namespace halfnn::engine
