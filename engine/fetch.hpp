// Reads rows and ids back out of an index. Index documents both.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "live_index.hpp"

namespace halfnn::engine {

std::vector<float> fetch(LiveIndex& index, std::span<const std::int64_t> ids);

std::vector<std::int64_t> all_ids(const Snapshot& snapshot);

}  // namespace halfnn::engine
