// Changes a live index. The members of Index with the same names document these
// functions.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "store/live_index.hpp"

namespace halfnn::engine {

std::vector<std::int64_t> add(LiveIndex& index, View view, const AddOptions& options);

std::int64_t remove(LiveIndex& index, std::span<const std::int64_t> ids);

void tune(LiveIndex& index, View view, const TuneOptions& options);

void compact(LiveIndex& index, const CompactOptions& options);

}  // namespace halfnn::engine
