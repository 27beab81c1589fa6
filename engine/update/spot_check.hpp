// A cheap test, between two measurements of the curves, of whether updates have outdated them.
#pragma once

#include <span>

#include "base/sampling.hpp"
#include "store/snapshot.hpp"

namespace halfnn::engine {

/// The number of changed rows between two spot checks.
std::int64_t rows_between_spot_checks(const Upkeep& upkeep);

/// Adds a share of the ids of some added rows to the snapshot's recent ones.
void note_recent(Snapshot& snapshot, std::span<const std::int64_t> ids, Random& random);

/// Whether a search with the default options has come to miss its recall. Changes tell most on
/// queries that are like the new rows, so the recent rows are the queries if there are enough.
bool fails_spot_check(const Snapshot& snapshot);

}  // namespace halfnn::engine
