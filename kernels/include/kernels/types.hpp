// The plain views that cross the compute seam. All are trivially copyable and own nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/codec.hpp"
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
  constexpr Rows slice(std::int64_t first, std::int64_t rows) const {
    return {row(first), element, rows, dim};
  }
};

/// For a caller's rows in a back end's memory: points `to` at them if they are as padded and
/// aligned as a copy would be.
inline bool read_in_place(const Matrix& rows, Rows& to) {
  const bool can = rows.element == to.element && rows.dim == padded_dim(rows.dim) &&
                   reinterpret_cast<std::uintptr_t>(rows.data) % 16 == 0;
  if (can) to.data = const_cast<std::byte*>(rows.row(0));
  return can;
}

/// Names a row by its list's index in a table, and its place there.
constexpr std::int64_t address_of(int list, int place) { return std::int64_t{list} << 32U | place; }
constexpr int list_in(std::int64_t address) { return static_cast<int>(address >> 32U); }
constexpr int place_in(std::int64_t address) { return static_cast<int>(address & 0x7fffffff); }

/// One list: parallel arrays in a back end's memory.
///
/// Each list has its own addresses, so one can move or grow without the others. Searches read
/// nothing at or past `size`, so a writer may fill the spare capacity while they run.
///
/// A removed row stays in place, stamped with the number of rows that the list lost before it. To a
/// search with an earlier `removed` it is still there, so tombstones too are written while searches
/// run.
struct List {
  static constexpr std::uint32_t never_removed = ~0U;

  std::byte* rows = nullptr;  ///< `Lists::stride` apart.
  std::int64_t* ids = nullptr;
  float* extents = nullptr;             ///< Frame::row_extent of each row.
  float* multipliers = nullptr;         ///< Frame::row_multiplier; null but under cosine.
  std::int32_t* norms = nullptr;        ///< Squared lengths; null but for bytes under l2.
  std::uint32_t* tombstones = nullptr;  ///< Null until a row is removed.
  /// If not null, the list consists of the `size` rows at these places, none of them removed.
  const std::int32_t* allowed_places = nullptr;
  std::int32_t size = 0;
  std::int32_t capacity = 0;
  std::uint32_t removed = 0;
  std::int32_t number = 0;  ///< Of its centroid, whatever table it is in.

  HALFNN_ANYWHERE bool is_plain() const { return allowed_places == nullptr && removed == 0; }

  /// Where entry `i` of `size` lies in the arrays, or -1 if it is removed.
  HALFNN_ANYWHERE int place_of(int i) const {
    return place_among(allowed_places, tombstones, removed, i);
  }

  HALFNN_ANYWHERE static int place_among(const std::int32_t* allowed_places,
                                         const std::uint32_t* tombstones, std::uint32_t removed,
                                         int i) {
    if (allowed_places != nullptr) return allowed_places[i];
#ifdef __CUDA_ARCH__
    return removed > 0 && tombstones[i] < removed ? -1 : i;
#else
    return removed > 0 && __atomic_load_n(tombstones + i, __ATOMIC_RELAXED) < removed ? -1 : i;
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
    if (to.extents != nullptr) to.extents[at + i] = from.extents[place];
    if (to.multipliers != nullptr) to.multipliers[at + i] = from.multipliers[place];
    if (to.norms != nullptr) to.norms[at + i] = from.norms[place];
  }
};

/// Sets `count` tombstones.
struct TombstoneRun {
  std::uint32_t* first = nullptr;
  std::int32_t count = 0;
  std::uint32_t value = 0;
};

/// All the lists of an index, or some of them.
///
/// Lists of PQ codes have the element f32, and a `book`. Lists of 8-bit codes have the element i8,
/// a frame for such bytes, and a `quantizer` with the index's own frame.
struct Lists {
  const List* table = nullptr;  ///< In the back end's memory.
  int count = 0;
  int dim = 0;
  Element element = Element::u8;
  std::int64_t rows = 0;  ///< Sum of the sizes.
  int longest = 0;        ///< Largest size.
  Frame frame{};
  int filled = 0;  ///< Lists that are not empty.
  Codebook book{};
  Quantizer quantizer{};
  /// Only rows, with no padding, and ids, in host memory. These can be edited but not searched.
  bool bare = false;

  /// The mean size of those.
  constexpr double mean_size() const {
    return filled == 0 ? 0 : static_cast<double>(rows) / filled;
  }

  /// Whether queries that hold bytes are ranked in integers.
  constexpr bool ranks_in_integers() const {
    return is_integral(element) && frame.metric != Metric::cosine;
  }

  /// The same lists, as the f32 rows in the index's frame that 8-bit codes stand for.
  constexpr Lists decoded() const {
    Lists wide = *this;
    if (quantizer) {
      wide.element = Element::f32;
      wide.frame = quantizer.frame;
    }
    return wide;
  }

  /// Whether a row has to be decoded to give values of `element`.
  constexpr bool decodes() const { return book || (quantizer && element == Element::f32); }

  /// Of one row or code, as a file holds it.
  constexpr std::int64_t row_bytes() const {
    return book ? book.code_bytes : quantizer ? padded_dim(dim) : dim * size_of(element);
  }
  constexpr std::int64_t padded_bytes() const {
    if (book) return padded_dim(book.code_bytes);
    return padded_dim(dim) * (quantizer ? 1 : size_of(element));
  }
  constexpr std::int64_t stride() const { return bare ? row_bytes() : padded_bytes(); }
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
  /// For a large table: the centroids again, as a list of f16 rows with no ids,
  const List* as_list = nullptr;
  const float* zeros = nullptr;  ///< and the offsets of a frame that leaves them as they are.

  constexpr int pitch() const { return round_up(count, tile); }

  /// Whether a search of the centroids is quicker than scoring them all.
  constexpr bool is_large() const { return count >= 4096 && std::int64_t{count} * dim > 1 << 18; }

  constexpr Lists lists() const {
    return {
        as_list, 1, padded_dim(dim), Element::f16, count, count, {Metric::l2, 0, 1, zeros, zeros},
        1};
  }
};

/// The `ordered_bits` of a centroid's score, and its list: ordered by score and then by list.
constexpr std::uint64_t probe_key(std::uint32_t score_bits, int list) {
  return (std::uint64_t{score_bits} << 32U) | static_cast<std::uint32_t>(list);
}

constexpr int list_of(std::uint64_t key) { return static_cast<int>(key & 0xffffffffU); }

/// k-means sums framed elements, clamped to half's range, as whole multiples of this.
inline constexpr float sum_unit = 0x1p-16F;

HALFNN_ANYWHERE inline float mean_of(std::int64_t sum, int count) {
  return count == 0 ? 0 : static_cast<float>(static_cast<double>(sum) * sum_unit / count);
}

/// How far row `i` of `count` lies past row `first`, going round.
HALFNN_ANYWHERE inline std::uint32_t member_key(std::int64_t i, std::int64_t first,
                                                std::int64_t count) {
  return static_cast<std::uint32_t>(i < first ? i - first + count : i - first);
}

/// The ids of some rows: given, or else counted up from `first`.
struct RowIds {
  const std::int64_t* given = nullptr;
  std::int64_t first = 0;

  HALFNN_ANYWHERE std::int64_t of(std::int64_t i) const {
    return given == nullptr ? first + i : given[i];
  }
};

}  // namespace halfnn::kernels
