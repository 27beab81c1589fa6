// Merges the hits of several searches of the same queries, by their keys.
#pragma once

#include <functional>
#include <span>

#include "halfnn/shards.hpp"

namespace halfnn::engine {

/// Is called for each range [first, last) of queries, on the thread that has just merged them.
using Merged = std::function<void(std::int64_t first, std::int64_t last)>;

/// Writes the k nearest of each query's hits to `to`, which may be one of the parts.
void merge_by_keys(std::span<const KeyedHits> parts, std::int64_t queries, std::int64_t k,
                   KeyedHits to, int threads, const Merged& merged = {});

}  // namespace halfnn::engine
