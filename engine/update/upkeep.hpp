// Maintains an index's memory use and its measured recall as its rows change.
#pragma once

#include "store/live_index.hpp"

namespace halfnn::engine {

/// How many changes these added rows count as, toward measuring recall again. Rows outside the
/// range that the codes were trained on count for more, and many of them cause a warning.
std::int64_t weight_of(const Snapshot& snapshot, const kernels::Matrix& added);

/// Runs after each update. It frees memory that is mostly waste, and measures recall again after
/// enough change. The update has already happened, so a lack of memory or a damaged file is only
/// logged.
void tidy(LiveIndex::Writer& writer);

}  // namespace halfnn::engine
