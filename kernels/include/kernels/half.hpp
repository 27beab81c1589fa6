// IEEE half precision on the host, for finite values. g++ and clang share no half type on x86.
#pragma once

#include <bit>
#include <cstdint>

namespace halfnn::kernels {

/// The difference of the two formats' exponent biases, at the place of a float's exponent.
inline constexpr std::uint32_t half_rebias = (127U - 15U) << 23U;

/// Rounds to the nearest half, ties to even. The magnitude must be at most 65,504.
constexpr std::uint16_t to_half_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = (bits >> 16U) & 0x8000U;
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  if (std::bit_cast<float>(magnitude) < 0x1p-14F) {
    // Floats from 0.5 to 1 are spaced as subnormal halves are, so the addition does the rounding.
    const float shifted = std::bit_cast<float>(magnitude) + 0.5F;
    return static_cast<std::uint16_t>(sign | (std::bit_cast<std::uint32_t>(shifted) & 0x7ffU));
  }
  const std::uint32_t odd = (magnitude >> 13U) & 1U;
  return static_cast<std::uint16_t>(sign | ((magnitude - half_rebias + 0xfffU + odd) >> 13U));
}

constexpr float from_half_bits(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7fffU;
  const float value = magnitude < 0x400U ? static_cast<float>(half & 0x3ff) * 0x1p-24F
                                         : std::bit_cast<float>((magnitude << 13U) + half_rebias);
  return (half & 0x8000U) != 0 ? -value : value;
}

}  // namespace halfnn::kernels
