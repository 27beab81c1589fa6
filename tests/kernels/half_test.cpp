#include "kernels/half.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "kernels/element.hpp"

namespace halfnn::kernels {
namespace {

constexpr std::uint16_t infinity_bits = 0x7c00;

TEST(Half, HoldsTheValuesThatTheFormatDefines) {
  for (std::uint16_t bits = 0; bits < infinity_bits; ++bits) {
    const int exponent = bits >> 10;
    const int fraction = bits & 0x3ff;
    const double value =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(from_half_bits(bits), value);
    ASSERT_EQ(to_half_bits(static_cast<float>(value)), bits);
    ASSERT_EQ(to_half_bits(-static_cast<float>(value)), bits | 0x8000);
  }
}

TEST(Half, WidensInfinityAndNan) {
  EXPECT_EQ(from_half_bits(infinity_bits | 0x8000), -INFINITY);
  EXPECT_TRUE(std::isnan(from_half_bits(infinity_bits + 1)));
  EXPECT_EQ(to_half_or_special(-INFINITY), infinity_bits | 0x8000);
  EXPECT_EQ(to_half_or_special(largest_half), infinity_bits - 1);
  EXPECT_TRUE(std::isnan(from_half_bits(to_half_or_special(NAN))));
}

TEST(Half, RoundsToTheNearestAndTiesToEven) {
  for (std::uint16_t bits = 0; bits + 1 < infinity_bits; ++bits) {
    const float middle = (from_half_bits(bits) + from_half_bits(bits + 1)) / 2;
    ASSERT_EQ(to_half_bits(middle), bits + bits % 2);
    ASSERT_EQ(to_half_bits(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(to_half_bits(std::nextafter(middle, 1e9F)), bits + 1);
  }
}

constexpr std::uint16_t bfloat_infinity_bits = 0x7f80;

TEST(BFloat16, HoldsTheValuesThatTheFormatDefines) {
  for (std::uint16_t bits = 0; bits < bfloat_infinity_bits; ++bits) {
    const int exponent = bits >> 7;
    const int fraction = bits & 0x7f;
    const double value =
        exponent == 0 ? std::ldexp(fraction, -133) : std::ldexp(128 + fraction, exponent - 134);
    ASSERT_EQ(from_bfloat_bits(bits), value);
    ASSERT_EQ(to_bfloat_bits(static_cast<float>(value)), bits);
    ASSERT_EQ(to_bfloat_bits(-static_cast<float>(value)), bits | 0x8000);
  }
  EXPECT_EQ(to_bfloat_bits(largest_bfloat), bfloat_infinity_bits - 1);
  EXPECT_EQ(to_bfloat_bits(-INFINITY), bfloat_infinity_bits | 0x8000);
  for (const std::uint32_t nan : {0x7f800001U, 0xffffffffU}) {
    EXPECT_TRUE(std::isnan(from_bfloat_bits(to_bfloat_bits(std::bit_cast<float>(nan)))));
  }
}

TEST(BFloat16, RoundsToTheNearestAndAcceptsWhatStaysFinite) {
  for (std::uint16_t bits = 0; bits < bfloat_infinity_bits; ++bits) {
    const auto middle = std::bit_cast<float>(bits << 16 | 0x8000);
    const float below = std::nextafter(middle, 0.0F);
    ASSERT_EQ(to_bfloat_bits(middle), bits + bits % 2);
    ASSERT_EQ(to_bfloat_bits(below), bits);
    ASSERT_EQ(to_bfloat_bits(std::nextafter(middle, INFINITY)), bits + 1);
    ASSERT_TRUE(Traits<BFloat16>::accepts(-below));
    ASSERT_EQ(Traits<BFloat16>::accepts(middle), bits + 1 < bfloat_infinity_bits);
  }
}

}  // namespace
}  // namespace halfnn::kernels
