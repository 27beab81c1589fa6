// The changes that write all of an index anew, with the same rows and ids.
#pragma once

#include <cstdint>

#include "store/live_index.hpp"

namespace halfnn::engine {

/// Builds the index again from its live rows. If `lists` is 0, the build chooses the number.
void rebuild(LiveIndex::Writer& writer, Kind kind, std::int64_t lists, const Progress& progress);

/// Readies the lists for `more` rows. It converts them to `storage`, which must hold every row
/// exactly, and moves them out of any memory that they would outgrow.
void accommodate(LiveIndex::Writer& writer, kernels::Element storage, std::int64_t more);

void retrain(LiveIndex::Writer& writer, const CompactOptions& options);

}  // namespace halfnn::engine
