// IEEE half precision on the host, where g++ and clang share no half type.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace halfnn::kernels {

/// The difference of the two formats' exponent biases, at the place of a float's exponent.
inline constexpr std::uint32_t half_rebias = (127U - 15U) << 23U;
inline constexpr float largest_half = 65'504;

/// Returns `first ? a : b` without a branch, so that loops over conversions are vectorised.
constexpr std::uint32_t choose_bits(bool first, std::uint32_t a, std::uint32_t b) {
  return b ^ ((a ^ b) & (0U - static_cast<std::uint32_t>(first)));
}

/// Rounds to the nearest half, ties to even. The magnitude must be under 65,520.
constexpr std::uint16_t to_half_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  // Floats from 0.5 to 1 are spaced as subnormal halves are, so the addition does the rounding.
  const auto subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F);
  const std::uint32_t odd = (magnitude >> 13U) & 1U;
  const std::uint32_t normal = (magnitude - half_rebias + 0xfffU + odd) >> 13U;
  const bool small = magnitude < std::bit_cast<std::uint32_t>(0x1p-14F);
  return static_cast<std::uint16_t>(((bits >> 16U) & 0x8000U) |
                                    choose_bits(small, subnormal & 0x7ffU, normal));
}

/// The bits of the nearest half that is finite.
constexpr std::uint16_t half_of(float value) {
  return to_half_bits(std::clamp(value, -largest_half, largest_half));
}

/// Does what `to_half_bits` does, and also takes infinity and NaN, which stay what they are.
constexpr std::uint16_t to_half_or_special(float value) {
  constexpr std::uint32_t infinity = 0x7f800000U;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  const std::uint32_t special =
      ((bits >> 16U) & 0x8000U) | choose_bits(magnitude > infinity, 0x7e00U, 0x7c00U);
  return static_cast<std::uint16_t>(
      choose_bits(magnitude < infinity, to_half_bits(value), special));
}

constexpr float from_half_bits(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7fffU;
  const auto subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(half & 0x3ff) * 0x1p-24F);
  // Infinity and NaN have the largest exponent in both formats.
  const std::uint32_t normal =
      (magnitude << 13U) + choose_bits(magnitude < 0x7c00U, half_rebias, 2 * half_rebias);
  return std::bit_cast<float>(((half & 0x8000U) << 16U) |
                              choose_bits(magnitude < 0x400U, subnormal, normal));
}

}  // namespace halfnn::kernels
