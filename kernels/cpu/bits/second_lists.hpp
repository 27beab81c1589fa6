// Chooses a row's second list, and finds the row from its code there.
#pragma once

#include <cstdint>
#include <span>

#include "cpu/loops/simd.hpp"

namespace halfnn::kernels::cpu {

/// Chooses the second centroid of a row, given the `probe_key`s of its nearest two or more, whose
/// scores are squared distances. It reorders the keys.
int second_centroid(const BitCode& code, std::span<std::uint64_t> nearest);

/// These two do what the members of BitCoder with their names do.
void relink(const Lists& codes, std::span<const std::int32_t> numbers, int threads);
void find_homes(const Lists& codes, std::span<std::int64_t> addresses, int depth, int most,
                int threads);

}  // namespace halfnn::kernels::cpu
