// The plain views that cross the compute seam. All are trivially copyable and own nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/element.hpp"
#include "kernels/frame.hpp"

namespace halfnn::kernels {

template <class T>
constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// A back end holds each row as whole chunks of this many elements, padded with zeros.
inline constexpr int chunk_elements = 16;

constexpr int padded_dim(int dim) { return round_up(dim, chunk_elements); }

/// Dense rows in host memory.
struct Matrix {
  const void* data = nullptr;
  Element element = Element::u8;
  std::int64_t count = 0;
  int dim = 0;

  constexpr std::int64_t row_bytes() const { return dim * size_of(element); }
  const std::byte* row(std::int64_t i) const {
    return static_cast<const std::byte*>(data) + i * row_bytes();
  }
  Matrix slice(std::int64_t first, std::int64_t rows) const {
    return {row(first), element, rows, dim};
  }
};

/// Padded rows in a back end's memory.
struct Rows {
  std::byte* data = nullptr;
  Element element = Element::u8;
  std::int64_t count = 0;
  int dim = 0;

  constexpr std::int64_t stride() const { return padded_dim(dim) * size_of(element); }
  constexpr std::int64_t bytes() const { return count * stride(); }
  constexpr std::byte* row(std::int64_t i) const { return data + i * stride(); }
};

/// One list: parallel arrays in a back end's memory.
///
/// Each list has its own addresses, so one can move or grow without the others. Searches read
/// nothing at or past `size`, so a writer may fill the spare capacity while they run.
struct List {
  std::byte* rows = nullptr;  ///< Padded rows.
  std::int64_t* ids = nullptr;
  float* extents = nullptr;       ///< Frame::row_extent of each row.
  float* multipliers = nullptr;   ///< Frame::row_multiplier; null but under cosine.
  std::int32_t* norms = nullptr;  ///< Squared lengths; null but for bytes under l2.
  std::int32_t size = 0;
  std::int32_t capacity = 0;
};

/// All the lists of an index.
struct Lists {
  const List* table = nullptr;  ///< In the back end's memory.
  int count = 0;
  int dim = 0;
  Element element = Element::u8;
  std::int64_t rows = 0;  ///< Sum of the sizes.
  int longest = 0;        ///< Largest size.
  Frame frame{};

  /// Whether queries that hold bytes are ranked in integers.
  constexpr bool ranks_in_integers() const {
    return is_integral(element) && frame.metric != Metric::cosine;
  }
  constexpr std::int64_t stride() const { return padded_dim(dim) * size_of(element); }
};

/// Centroids in the frame, packed as half2.
///
/// Elements 2p and 2p + 1 of centroid c are the half2 at `pairs[p * pitch() + c]`. Every back end
/// sums the squared differences in column order with one `fma` each, so scores agree to the bit.
struct CentroidTable {
  static constexpr int tile = 128;  ///< Centroids are padded to a multiple of this.

  const void* pairs = nullptr;
  const float* biases = nullptr;  ///< If not null, `pitch()` values that start a query's sums.
  Frame frame{};
  int count = 0;
  int dim = 0;

  constexpr int pitch() const { return round_up(count, tile); }
};

/// The `ordered_bits` of a centroid's score, and its list: ordered by score and then by list.
constexpr std::uint64_t probe_key(std::uint32_t score_bits, int list) {
  return (std::uint64_t{score_bits} << 32U) | static_cast<std::uint32_t>(list);
}

constexpr int list_of(std::uint64_t key) { return static_cast<int>(key & 0xffffffffU); }

/// k-means sums framed elements, clamped to half's range, as whole multiples of this.
inline constexpr float sum_unit = 0x1p-16F;

}  // namespace halfnn::kernels
