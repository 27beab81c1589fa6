// Seeded samples that are the same with every standard library.
#pragma once

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace halfnn::engine {

/// The standard fixes this engine's output, but not that of its distributions or of std::shuffle.
using Random = std::mt19937_64;

inline std::int64_t below(std::int64_t bound, Random& random) {
  return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(bound));
}

/// Draws `count` distinct numbers below `total`, one from each of `count` equal stretches. They are
/// shuffled, so any part of the sample is a fair sample too. `total` must be under 2^32.
inline std::vector<std::int64_t> sample_numbers(std::int64_t total, std::int64_t count,
                                                Random& random) {
  // Divisions would take most of the time, so 32 bits of a draw are scaled to the range with a
  // multiplication.
  const auto scaled = [](std::uint64_t draw, std::int64_t range) {
    return static_cast<std::int64_t>((draw & 0xffffffffU) * range >> 32U);
  };
  std::vector<std::int64_t> numbers(count);
  if (count == 0) return numbers;
  const std::int64_t width = total / count;
  const std::int64_t rest = total % count;
  for (std::int64_t i = 0, first = 0, carried = 0; i < count; ++i) {
    carried += rest;
    const std::int64_t extra = carried >= count ? 1 : 0;
    carried -= extra * count;
    const std::uint64_t draw = random();
    numbers[i] = first + scaled(draw, width + extra);
    std::swap(numbers[i], numbers[scaled(draw >> 32U, i + 1)]);
    first += width + extra;
  }
  return numbers;
}

}  // namespace halfnn::engine
