// Seeded test data.
#pragma once

#include <cstdint>
#include <halfnn/view.hpp>
#include <random>
#include <span>
#include <vector>

#include "datasets/clustered.hpp"

namespace halfnn::testing {

template <class T>
struct Vectors {
  std::int64_t dim = 1;
  std::vector<T> values;

  std::int64_t rows() const { return std::ssize(values) / dim; }
  View view() const { return halfnn::view(values, dim); }
  std::span<const T> row(std::int64_t i) const { return std::span(values).subspan(i * dim, dim); }
  void add(std::span<const T> more) { values.insert(values.end(), more.begin(), more.end()); }

  Vectors slice(std::int64_t first, std::int64_t count) const {
    return {dim, {values.begin() + first * dim, values.begin() + (first + count) * dim}};
  }

  Vectors repeated(std::int64_t times) const {
    Vectors all{dim, {}};
    for (std::int64_t i = 0; i < times; ++i) all.add(values);
    return all;
  }
};

using Bytes = Vectors<std::uint8_t>;
using Floats = Vectors<float>;

/// Values are drawn from `levels` evenly spaced ones. Few levels make many ties.
inline Bytes uniform(std::int64_t rows, std::int64_t dim, std::uint64_t seed, int levels = 256) {
  std::mt19937_64 random(seed);
  Bytes made{dim, std::vector<std::uint8_t>(rows * dim)};
  for (auto& value : made.values) value = random() % levels * (255 / (levels - 1));
  return made;
}

inline Bytes clustered(std::int64_t rows, std::int64_t dim, std::uint64_t seed) {
  return {dim, datasets::clustered_rows(rows, dim, seed)};
}

inline Floats as_floats(const Bytes& bytes, float shift = 0) {
  Floats made{bytes.dim, {bytes.values.begin(), bytes.values.end()}};
  for (float& value : made.values) value += shift;
  return made;
}

}  // namespace halfnn::testing
