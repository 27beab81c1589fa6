#include "kernels/half.hpp"

#include <gtest/gtest.h>

#include <cmath>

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

}  // namespace
}  // namespace halfnn::kernels
