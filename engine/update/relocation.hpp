// Moves lists to new memory, which leaves an index's rows and ids as they are.
//
// Each move publishes its own snapshot, so an update that fails after one has still changed nothing
// that a search can tell.
#pragma once

#include <span>

#include "store/live_index.hpp"

namespace halfnn::engine {

/// Gives each list i room for `more[i]` new rows. A list grows by a share of its size, so that over
/// many updates each row is moved only a few times.
void make_room(LiveIndex::Writer& writer, std::span<const std::int32_t> more);

/// Frees the memory of removed rows, in each list of which they make up more than a third.
void drop_waste(LiveIndex::Writer& writer);

/// Moves the lists so that they hold no removed rows and have no spare room.
void pack(LiveIndex::Writer& writer, const Progress& progress);

}  // namespace halfnn::engine
