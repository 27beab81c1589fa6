// The plain views that cross the compute seam. All are trivially copyable and own nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/element.hpp"
#include "kernels/encoding.hpp"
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
  DeviceMemory* device = nullptr;  ///< Null if the rows are in host memory.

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

/// Points `to` at a caller's rows in a back end's memory, if they are as padded and aligned as a
/// copy would be. Returns whether it did.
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

/// One list, as parallel arrays in a back end's memory.
///
/// Each list has its own addresses, so one can move or grow without the others. Searches read
/// nothing at or past `size`, so a writer may fill the spare capacity while they run.
///
/// A removed row stays in place, with a tombstone that holds the number of rows that the list lost
/// before it. A search that has an earlier `removed` still sees the row, so tombstones too are
/// written while searches run.
///
/// The extents, multipliers and norms are called a row's terms. A scan needs them beside the row.
struct List {
  static constexpr std::uint32_t never_removed = ~0U;

  std::byte* rows = nullptr;  ///< The rows lie `Lists::stride` bytes apart.
  std::int64_t* ids = nullptr;
  float* extents = nullptr;             ///< Frame::row_extent of each row, or a bit code's bias.
  float* multipliers = nullptr;         ///< Frame::row_multiplier of each row, under cosine only.
  std::int32_t* norms = nullptr;        ///< Each row's squared length, for bytes under l2 only.
  std::uint32_t* tombstones = nullptr;  ///< Null until a row is removed.
  /// Under a filter, the list consists of the `size` rows at these places, none of them removed.
  const std::int32_t* allowed_places = nullptr;
  std::int32_t size = 0;
  std::int32_t capacity = 0;  ///< Under a filter, this is the `size` of the whole list.
  std::uint32_t removed = 0;
  std::int32_t number = 0;  ///< The number of the list's centroid, whatever table the list is in.

  /// Whether entry i of the list is simply the row at place i.
  HALFNN_ANYWHERE bool is_plain() const { return allowed_places == nullptr && removed == 0; }

  /// The number of places that hold a row, whether or not it is removed or allowed.
  constexpr int used_places() const { return allowed_places == nullptr ? size : capacity; }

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

  /// Copies the id and the terms of entry `i`, which lies at `place`.
  HALFNN_ANYWHERE void copy_terms(int place, int i) const {
    to.ids[at + i] = from.ids[place];
    if (to.extents != nullptr) to.extents[at + i] = from.extents[place];
    if (to.multipliers != nullptr) to.multipliers[at + i] = from.multipliers[place];
    if (to.norms != nullptr) to.norms[at + i] = from.norms[place];
  }
};

/// Sets `count` consecutive tombstones to one value.
struct TombstoneRun {
  std::uint32_t* first = nullptr;
  std::int32_t count = 0;
  std::uint32_t value = 0;
};

/// All the lists of an index, or some of them.
struct Lists {
  const List* table = nullptr;  ///< The table is in the back end's memory.
  int count = 0;
  int dim = 0;
  std::int64_t rows = 0;  ///< The sum of the lists' sizes.
  int longest = 0;        ///< The largest size.
  int filled = 0;         ///< The number of lists that are not empty.
  Frame frame{};
  Encoding encoding{};
  /// Bare lists lie in host memory and hold only ids and unpadded rows. They can be edited, and
  /// reranked from, but not scanned.
  bool bare = false;
  /// Lists by reference hold a pointer to each row in the place of the row, which lies in other
  /// lists. Only a GPU searches them, and only if its `MatchCosts::refers_to_rows` says so.
  bool by_reference = false;

  /// The mean size of the lists that are not empty.
  constexpr double mean_size() const {
    return filled == 0 ? 0 : static_cast<double>(rows) / filled;
  }

  /// The type of the values that reading a row gives.
  constexpr Element decoded_element() const { return encoding.decoded_element(); }

  /// Whether the lists hold bit codes, or rows of packed bits.
  constexpr bool holds_bits() const {
    return encoding.is_bit_code() || frame.metric == Metric::hamming;
  }

  /// The planes of bits in each entry, if `holds_bits`. Packed rows are one plane with no tail.
  constexpr BitCode planes() const {
    if (frame.metric == Metric::hamming) return {.bits = 1, .width = 8 * padded_dim(dim)};
    return encoding.bit_code();
  }

  /// Whether queries that hold bytes are ranked in integers.
  constexpr bool ranks_in_integers() const {
    return is_integral(decoded_element()) && frame.metric != Metric::cosine;
  }

  /// The lists as a scan reads them, which is also how their terms are computed. A scan takes 8-bit
  /// codes for plain rows of i8, and never decodes them.
  constexpr Lists as_scanned() const {
    Lists scanned = *this;
    encoding.match([](Element) {}, [](const Codebook&) {},
                   [&](const Quantizer& quantizer) {
                     scanned.frame = quantizer.byte_frame();
                     scanned.encoding = Element::i8;
                   },
                   [](const BitCode&) {});
    return scanned;
  }

  /// The bytes of one row or code, as a file holds it.
  constexpr std::int64_t row_bytes() const {
    return encoding.match([&](Element element) { return dim * size_of(element); },
                          [](const Codebook& book) { return book.code_bytes; },
                          [&](const Quantizer&) { return padded_dim(dim); },
                          [](const BitCode& code) { return code.code_bytes(); });
  }

  /// The bytes of one row or code with the padding that a scan needs.
  constexpr std::int64_t padded_bytes() const {
    return encoding.match([&](Element element) { return padded_dim(dim) * size_of(element); },
                          [](const Codebook& book) { return padded_dim(book.code_bytes); },
                          [&](const Quantizer&) { return padded_dim(dim); },
                          [](const BitCode& code) { return code.code_bytes(); });
  }

  constexpr std::int64_t stride() const {
    if (by_reference) return sizeof(const std::byte*);
    return bare ? row_bytes() : padded_bytes();
  }

  HALFNN_ANYWHERE const std::byte* row_at(const List& list, std::int64_t place) const {
    if (by_reference) return reinterpret_cast<const std::byte* const*>(list.rows)[place];
    return list.rows + place * stride();
  }
};

/// Centroids in the frame, packed as half2.
///
/// Elements 2p and 2p + 1 of centroid c are the half2 at `pairs[p * pitch() + c]`. Every back end
/// sums the squared differences in column order with one `fma` each, so scores agree to the bit.
struct CentroidTable {
  static constexpr int tile = 128;  ///< Centroids are padded to a multiple of this.

  const void* pairs = nullptr;
  /// If not null, this holds `pitch()` values, and a query's score for a centroid starts from that
  /// centroid's value.
  const float* biases = nullptr;
  Frame frame{};
  int count = 0;
  int dim = 0;
  CentroidRows rows{};

  constexpr int pitch() const { return round_up(count, tile); }

  /// Whether tensor cores score the centroids first, and leave only the close calls to the scorer.
  constexpr bool is_large() const {
    return rows.halves != nullptr && std::int64_t{count} * dim > 1 << 18;
  }
};

/// Joins the `ordered_bits` of a centroid's score with its list, so that keys sort by score and
/// then by list.
constexpr std::uint64_t probe_key(std::uint32_t score_bits, int list) {
  return (std::uint64_t{score_bits} << 32U) | static_cast<std::uint32_t>(list);
}

constexpr int list_of(std::uint64_t key) { return static_cast<int>(key & 0xffffffffU); }

/// k-means sums framed elements, clamped to half's range, as whole multiples of this.
inline constexpr float sum_unit = 0x1p-16F;

HALFNN_ANYWHERE inline float mean_of(std::int64_t sum, int count) {
  return count == 0 ? 0 : static_cast<float>(static_cast<double>(sum) * sum_unit / count);
}

/// The distance from row `first` forward to row `i`, wrapping round after `count` rows.
HALFNN_ANYWHERE inline std::uint32_t member_key(std::int64_t i, std::int64_t first,
                                                std::int64_t count) {
  return static_cast<std::uint32_t>(i < first ? i - first + count : i - first);
}

/// The ids of some rows, which are either given or counted up from `first`.
struct RowIds {
  const std::int64_t* given = nullptr;
  std::int64_t first = 0;

  HALFNN_ANYWHERE std::int64_t of(std::int64_t i) const {
    return given == nullptr ? first + i : given[i];
  }
};

}  // namespace halfnn::kernels
