// The CPU's inner loops for bit codes, against plain arithmetic.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <random>

#include "cpu/loops/simd.hpp"
#include "support/backends.hpp"

namespace halfnn::testing {
namespace {

namespace cpu = kernels::cpu;

HALFNN_SUITE(BitLoops, cpu_variants());

/// The product of a code's levels with a query's, each counted from their middle.
double product_of(const std::uint8_t* code, const std::uint8_t* query, int width, int bits) {
  double sum = 0;
  for (int d = 0; d < width; ++d) {
    int level = 0;
    for (int plane = 0; plane < bits; ++plane)
      level += (code[(plane * width + d) / 8] >> d % 8 & 1) << plane;
    sum += (level - ((1 << bits) - 1) / 2.0) * (query[d] - 7.5);
  }
  return sum;
}

TEST_P(BitLoops, EstimatesAreTheProductsOfTheLevels) {
  constexpr int count = cpu::most_bit_codes;
  const cpu::BitLoops& loops = cpu::loops_for(simd()).bits;
  std::mt19937 random(1);
  for (const auto& [width, bits, queries] :
       {std::tuple{128, 1, 4}, {384, 1, 3}, {256, 2, 4}, {640, 4, 1}, {4480, 1, 4}}) {
    const int bytes = bits * width / 8;
    std::vector<std::uint8_t> codes(count * bytes);
    std::vector<std::uint8_t> levels(queries * width);
    std::ranges::generate(codes, [&] { return static_cast<std::uint8_t>(random()); });
    std::ranges::generate(levels, [&] { return static_cast<std::uint8_t>(random() % 16); });
    // This code and this query give the largest sum that there can be.
    std::fill_n(&codes[5 * bytes], bytes, 255);
    std::fill_n(levels.begin(), width, 15);

    std::vector<const std::byte*> starts(count);
    std::vector<float> gains(count);
    std::vector<float> biases(count);
    for (int i = 0; i < count; ++i) {
      starts[i] = reinterpret_cast<const std::byte*>(&codes[i * bytes]);
      gains[i] = static_cast<float>(1 + i % 3);
      biases[i] = static_cast<float>(i);
    }
    std::vector<std::uint8_t> nibbles(2 * codes.size());
    for (int first = 0; first < count; first += loops.tile_codes)
      loops.transpose(&starts[first], bytes, &nibbles[2 * first * bytes]);
    std::vector<std::uint8_t> tables(4 * levels.size());
    std::vector<cpu::BitQuery> prepared;
    for (int q = 0; q < queries; ++q) {
      loops.fill_tables(&levels[q * width], width, &tables[4 * q * width]);
      prepared.push_back({&tables[4 * q * width], 7, 2, q == 1 ? 60 : FLT_MAX});
    }

    std::vector<cpu::Passer> passers(count * queries);
    passers.resize(loops.estimate(
        {nibbles.data(), gains.data(), biases.data(), count / loops.tile_codes, width, bits},
        prepared.data(), queries, passers.data()));
    std::vector<double> found(count * queries, INFINITY);
    for (const cpu::Passer& one : passers) found[one.lane * count + one.row] = one.score;
    for (int at = 0; at < count * queries; ++at) {
      const int i = at % count;
      const int q = at / count;
      const double estimate =
          7 + i - 2 * gains[i] * product_of(&codes[i * bytes], &levels[q * width], width, bits);
      ASSERT_EQ(found[at], estimate <= prepared[q].limit ? estimate : INFINITY)
          << width << " columns, code " << i << ", query " << q;
    }
  }
}

TEST_P(BitLoops, LevelsRiseWithTheValuesAndTheGainRestoresTheirLength) {
  constexpr int width = 384;
  const Floats both = normal(2, width, 3, 5);
  for (const int bits : {1, 2, 4}) {
    std::vector<std::uint8_t> levels(width);
    const cpu::Rounded rounded = cpu::loops_for(simd()).bits.round_to_levels(
        both.row(0).data(), both.row(1).data(), width, bits, levels.data());
    std::vector<std::pair<float, int>> columns;
    double product = 0;
    for (int d = 0; d < width; ++d) {
      columns.emplace_back(both.row(0)[d] - both.row(1)[d], levels[d]);
      product += (levels[d] - ((1 << bits) - 1) / 2.0) * columns.back().first;
    }
    std::ranges::sort(columns);
    EXPECT_TRUE(std::ranges::is_sorted(columns, {}, &std::pair<float, int>::second));
    EXPECT_EQ(std::pair(columns.front().second, columns.back().second),
              std::pair(0, (1 << bits) - 1));
    const double squares = squared_distance(both.row(0), both.row(1));
    EXPECT_NEAR(rounded.squares / squares, 1, 1e-5);
    EXPECT_NEAR(rounded.gain * product / squares, 1, 1e-5);
  }
}

}  // namespace
}  // namespace halfnn::testing
