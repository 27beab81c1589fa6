// Seeded test data.
#pragma once

#include <array>
#include <cstdint>
#include <halfnn/options.hpp>
#include <random>
#include <span>
#include <vector>

#include "halfnn/datasets/clustered.hpp"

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

inline Floats normal(std::int64_t rows, std::int64_t dim, std::uint64_t seed, double scale = 1,
                     double offset = 0) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> distribution;
  Floats made{dim, std::vector<float>(rows * dim)};
  for (float& value : made.values)
    value = static_cast<float>(distribution(random) * scale + offset);
  return made;
}

/// Clusters around random centres, as embeddings of texts on some topics are. Queries on other
/// topics lie between the clusters, and need far more probes than the rows do.
class Topics {
 public:
  Topics(std::int64_t topics, std::int64_t dim, std::uint64_t seed)
      : centres_(normal(topics, dim, seed)), random_(seed) {}

  Floats draw(std::int64_t count, double spread = 0.5);

 private:
  Floats centres_;
  std::mt19937_64 random_;
};

/// Vectors of an element type that is chosen at run time, and their values as floats.
class Typed {
 public:
  /// Clamps and rounds each value to the type.
  Typed(Element element, Floats values);

  View view() const { return {bytes_.data(), element_, floats_.rows(), floats_.dim}; }
  const Floats& floats() const { return floats_; }

 private:
  Element element_;
  Floats floats_;
  std::vector<std::byte> bytes_;
};

inline constexpr std::array all_elements = {Element::u8, Element::i8, Element::f16, Element::f32,
                                            Element::bf16};
inline constexpr std::array all_metrics = {Metric::euclidean, Metric::sqeuclidean, Metric::cosine,
                                           Metric::ip};

}  // namespace halfnn::testing
