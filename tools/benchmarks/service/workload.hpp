// The data that the service benchmarks run on, and the benchmarks.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <halfnn/halfnn.hpp>
#include <vector>

namespace halfnn::benchmarks {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Matrix {
  std::vector<std::byte> bytes;
  Element element = Element::u8;
  std::int64_t rows = 0;
  std::int64_t dim = 0;

  /// Up to `count` rows from the `turn`th run of that many, starting over at the end.
  View part(std::int64_t turn, std::int64_t count) const {
    count = std::min(count, rows);
    const std::int64_t first = turn % (rows / count) * count;
    return {bytes.data() + first * (std::ssize(bytes) / rows), element, count, dim};
  }
  View all() const { return part(0, rows); }
};

struct Workload {
  Matrix rows;
  Matrix queries;
  double seconds = 1;  ///< How long each measurement runs.
};

// Each case builds an index of its own with the default options, and prints its figures.
void latency(const Workload& work);
void batcher(const Workload& work);
void filters(const Workload& work);
void updates(const Workload& work);
void soak(const Workload& work);

}  // namespace halfnn::benchmarks
