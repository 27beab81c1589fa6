// Keeps an index fit as its rows change.
#pragma once

#include "store/live_index.hpp"

namespace halfnn::engine {

/// How many changes these added rows count as, toward measuring recall again. Rows that the index's
/// codes do not suit count for more, and bring a warning.
std::int64_t weight_of(const Snapshot& snapshot, const kernels::Matrix& added);

/// Follows an update. It frees memory that is mostly waste, and measures recall again after enough
/// change. The update has happened by then, so a lack of memory or a damaged file is only logged.
void tidy(LiveIndex::Writer& writer);

}  // namespace halfnn::engine
