// Scans lists of bit codes, or of rows of packed bits, for some queries.
#pragma once

#include <cstdint>

#include "cpu/loops/simd.hpp"
#include "kernels/visitors.hpp"

namespace halfnn::kernels::cpu {

/// The most queries that one call of `scan_bits` should be given. That bounds its memory, and
/// the time before an interrupt is noticed.
std::int64_t most_bit_queries_for(const SearchTask& task);

/// Does the task on the calling thread, and returns the number of codes that passed a limit.
/// `visitors` tells which queries probe each list.
/// If `order` is not empty, it names each list that has visitors once, in the order to scan them.
std::int64_t scan_bits(const SearchTask& task, const Visitors& visitors,
                       std::span<const std::int32_t> order, const InnerLoops& loops);

}  // namespace halfnn::kernels::cpu
