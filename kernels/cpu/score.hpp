// Centroid scores on the CPU.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "simd.hpp"

namespace halfnn::kernels::cpu {

/// Receives a vector's number and one `probe_key` per centroid, which it may reorder.
using KeyVisitor = std::function<void(std::int64_t, std::span<std::uint64_t>)>;

/// Scores vectors [first, last) of `data`, which lie `stride` bytes apart.
void for_each_scored(const InnerLoops& loops, const CentroidTable& table, Element element,
                     const void* data, std::int64_t stride, std::int64_t first, std::int64_t last,
                     const KeyVisitor& visitor);

}  // namespace halfnn::kernels::cpu
