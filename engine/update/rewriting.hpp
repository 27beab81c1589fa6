// The changes that write all of an index anew, with the same rows and ids.
#pragma once

#include <cstdint>

#include "store/live_index.hpp"

namespace halfnn::engine {

/// With `lists` 0, as many as a build would choose.
void rebuild(LiveIndex::Writer& writer, Kind kind, std::int64_t lists, const Progress& progress);

/// Readies the lists for `more` rows: changes their storage, which must hold every row exactly, and
/// moves them out of memory that they would outgrow.
void accommodate(LiveIndex::Writer& writer, kernels::Element storage, std::int64_t more);

void retrain(LiveIndex::Writer& writer, const CompactOptions& options);

}  // namespace halfnn::engine
