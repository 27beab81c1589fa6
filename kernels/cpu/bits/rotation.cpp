// A round of the rotation flips the signs of some columns, and then takes seven steps. A step pairs
// column i with column i + width / 2, and writes their sum and their difference side by side. That
// makes a Hadamard transform of 128 columns from all over the vector, whose results the next round
// spreads again.
#include "cpu/bits/rotation.hpp"

#include <algorithm>
#include <bit>
#include <random>
#include <utility>

#include "kernels/bits/coder.hpp"

namespace halfnn::kernels {
namespace {

constexpr int steps_per_round = std::countr_zero(unsigned{BitCode::block});

void multiply_by_signs(const BitCode& code, int round, const float* from, float* to) {
  const float* signs = code.signs + round * code.width;
  std::transform(from, from + code.width, signs, to, std::multiplies{});
}

}  // namespace

void draw_signs(std::uint64_t seed, std::span<float> signs) {
  // The steps of a round lengthen a vector by the root of the block, which this factor undoes.
  const float size = 1 / std::sqrt(float{BitCode::block});
  std::mt19937_64 random(seed);
  for (float& sign : signs) sign = random() % 2 == 0 ? size : -size;
}

// A round takes an even number of passes between the two buffers, so it ends in `values`.
static_assert((1 + steps_per_round) % 2 == 0);

void rotate(const BitCode& code, float* values, float* spare) {
  const std::int64_t half = code.width / 2;
  for (int round = 0; round < BitCode::rounds; ++round) {
    multiply_by_signs(code, round, values, spare);
    std::swap(values, spare);
    for (int step = 0; step < steps_per_round; ++step) {
#pragma omp simd
      for (std::int64_t i = 0; i < half; ++i) {
        spare[2 * i] = values[i] + values[half + i];
        spare[2 * i + 1] = values[i] - values[half + i];
      }
      std::swap(values, spare);
    }
  }
}

namespace cpu {

void rotate_back(const BitCode& code, float* values, float* spare) {
  const std::int64_t half = code.width / 2;
  for (int round = BitCode::rounds; round-- > 0;) {
    for (int step = 0; step < steps_per_round; ++step) {
#pragma omp simd
      for (std::int64_t i = 0; i < half; ++i) {
        spare[i] = values[2 * i] + values[2 * i + 1];
        spare[half + i] = values[2 * i] - values[2 * i + 1];
      }
      std::swap(values, spare);
    }
    multiply_by_signs(code, round, values, spare);
    std::swap(values, spare);
  }
}

Rotator::Rotator(const Lists& codes, const InnerLoops& loops)
    : codes_(codes),
      loops_(loops),
      values_(padded_dim(codes.dim)),
      spare_(codes.encoding.bit_code().width) {}

double Rotator::row(const std::byte* vector, Element element, float* to) {
  const double squares = read(vector, element);
  write(codes_.frame.row_multiplier(squares), codes_.frame.offsets, to);
  return squares;
}

double Rotator::query(const std::byte* vector, Element element, float* to) {
  const double squares = read(vector, element);
  if (!std::isfinite(squares)) throw QueryNotFinite();
  write(codes_.frame.query_multiplier(squares), codes_.frame.query_offsets, to);
  return squares;
}

double Rotator::read(const std::byte* vector, Element element) {
  widen(vector, element, codes_.dim, values_.data());
  return loops_.squares_of(values_.data(), static_cast<int>(values_.size()));
}

void Rotator::write(float multiplier, const float* offsets, float* to) {
  // Within this limit, no sum of squares or of products overflows a float.
  constexpr float largest = 0x1p48F;
  const BitCode& code = codes_.encoding.bit_code();
  const auto padded = static_cast<int>(values_.size());
  loops_.to_frame(reinterpret_cast<const std::byte*>(values_.data()), Element::f32, padded,
                  multiplier, offsets, to);
  for (int d = 0; d < padded; ++d) to[d] = std::min(std::max(to[d], -largest), largest);
  std::fill(to + padded, to + code.width, 0);
  rotate(code, to, spare_.data());
}

}  // namespace cpu
}  // namespace halfnn::kernels
