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

class DeviceMemory;

/// Dense rows, as a caller gives them.
struct Matrix {
  const void* data = nullptr;
  Element element = Element::u8;
  std::int64_t count = 0;
  int dim = 0;
  DeviceMemory* device = nullptr;  ///< Null if they are in host memory.

  constexpr std::int64_t row_bytes() const { return dim * size_of(element); }
  constexpr const std::byte* row(std::int64_t i) const {
    return static_cast<const std::byte*>(data) + i * row_bytes();
  }
  Matrix slice(std::int64_t first, std::int64_t rows) const {
    return {row(first), element, rows, dim, device};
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
///
/// A removed row stays in place, stamped with the number of rows that the list lost before it. To a
/// search with an earlier `removed` it is still there, so stamps too are written while searches
/// run.
struct List {
  static constexpr std::uint32_t never_removed = ~0U;

  std::byte* rows = nullptr;  ///< Padded rows.
  std::int64_t* ids = nullptr;
  float* extents = nullptr;         ///< Frame::row_extent of each row.
  float* multipliers = nullptr;     ///< Frame::row_multiplier; null but under cosine.
  std::int32_t* norms = nullptr;    ///< Squared lengths; null but for bytes under l2.
  std::uint32_t* stamps = nullptr;  ///< Null until a row is removed.
  /// If not null, the list consists of the `size` rows at these places, none of them removed.
  const std::int32_t* picks = nullptr;
  std::int32_t size = 0;
  std::int32_t capacity = 0;
  std::uint32_t removed = 0;

  HALFNN_ANYWHERE bool is_plain() const { return picks == nullptr && removed == 0; }

  /// Where entry `i` of `size` lies in the arrays, or -1 if it is removed.
  HALFNN_ANYWHERE int place_of(int i) const { return place_among(picks, stamps, removed, i); }

  HALFNN_ANYWHERE static int place_among(const std::int32_t* picks, const std::uint32_t* stamps,
                                         std::uint32_t removed, int i) {
    if (picks != nullptr) return picks[i];
#ifdef __CUDA_ARCH__
    return removed > 0 && stamps[i] < removed ? -1 : i;
#else
    return removed > 0 && __atomic_load_n(stamps + i, __ATOMIC_RELAXED) < removed ? -1 : i;
#endif
  }
};

/// Copies the entries of `from`, of which none is removed, to `to` from place `at` on.
struct Move {
  List from;
  List to;
  std::int32_t at = 0;

  /// All but the row itself, for entry `i` at `place`.
  HALFNN_ANYWHERE void copy_terms(int place, int i) const {
    to.ids[at + i] = from.ids[place];
    to.extents[at + i] = from.extents[place];
    if (to.multipliers != nullptr) to.multipliers[at + i] = from.multipliers[place];
    if (to.norms != nullptr) to.norms[at + i] = from.norms[place];
  }
};

/// Sets `count` stamps.
struct Stamping {
  std::uint32_t* first = nullptr;
  std::int32_t count = 0;
  std::uint32_t value = 0;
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
  int filled = 0;  ///< Lists that are not empty.

  /// The mean size of those.
  constexpr double mean_size() const {
    return filled == 0 ? 0 : static_cast<double>(rows) / filled;
  }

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
