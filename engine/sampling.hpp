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

/// `count` different numbers below `total`, one from each of `count` equal stretches, shuffled so
/// that any part of the sample is a sample too.
inline std::vector<std::int64_t> sample_numbers(std::int64_t total, std::int64_t count,
                                                Random& random) {
  std::vector<std::int64_t> numbers(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t first = i * total / count;
    numbers[i] = first + below((i + 1) * total / count - first, random);
    std::swap(numbers[i], numbers[below(i + 1, random)]);
  }
  return numbers;
}

}  // namespace halfnn::engine
