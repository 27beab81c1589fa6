// The changes that leave an index's rows and ids as they are. Each publishes its own snapshots, so
// an update that fails after one has still changed nothing that a search can tell.
#pragma once

#include <cstdint>
#include <span>

#include "store/live_index.hpp"

namespace halfnn::engine {

/// Lets each list take `more` rows. A list grows by a share of its size, so that over many updates
/// each row is moved a few times.
void make_room(LiveIndex::Writer& writer, std::span<const std::int32_t> more);

/// How many changes these rows count as. Those that its codes do not suit count for more, and get
/// a warning.
std::int64_t weight_of(const Snapshot& snapshot, const kernels::Matrix& added);

/// Leaves no removed rows and no spare room.
void pack(LiveIndex::Writer& writer, const Progress& progress);

/// Follows an update: frees memory that is mostly waste, and measures recall again after enough
/// change. The update has happened, so a lack of memory, or a damaged file, is only logged.
void tidy(LiveIndex::Writer& writer);

}  // namespace halfnn::engine
