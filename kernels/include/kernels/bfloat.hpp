// bfloat16 on the host. It is the upper half of a float, with the same range and 8 significant
// bits.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/half.hpp"

namespace halfnn::kernels {

inline constexpr float largest_bfloat = 0x1.fep127F;

/// Rounds to the nearest bfloat16, ties to even. Infinity and NaN stay what they are.
constexpr std::uint16_t to_bfloat_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t odd = (bits >> 16U) & 1U;
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return static_cast<std::uint16_t>(choose_bits(is_nan, 0x7fc0U, (bits + 0x7fffU + odd) >> 16U));
}

constexpr float from_bfloat_bits(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

}  // namespace halfnn::kernels
