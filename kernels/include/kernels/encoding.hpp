// The forms in which lists hold their rows. docs/compression.md explains the compressed ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/element.hpp"
#include "kernels/frame.hpp"

namespace halfnn::kernels {

struct Lists;

/// Product quantisation. A row's column pairs are shared out among `code_bytes` subspaces, and each
/// byte of its code names the word that is nearest to its residual there.
///
/// Column d decodes to `(word + (centre - offsets[d])) / scale`, in floats. Lists of codes are
/// searched as lists of f32 rows with those values would be.
struct Codebook {
  static constexpr int words = 256;

  int code_bytes = 0;
  int pairs = 0;  ///< The pairs of columns in a row, without its padding.
  /// Pair p of word w is the half2 at `table[p * words + w]`. Zeros pad it to a multiple of 16
  /// pairs.
  const void* table = nullptr;
  const void* centres = nullptr;  ///< Each list's centroid, as a padded row of halves.
  /// Each route tells where a code keeps the bytes for four consecutive pairs. Bits 16 to 30 give
  /// the first 32-bit word to load, and bit 31 is set if the next word is needed too. The low four
  /// nibbles select each pair's byte from those two words, as `__byte_perm` does.
  const std::uint32_t* routes = nullptr;
  /// The farthest that float rounding can move a decoded row, as a distance in the frame.
  float rounding = 0;

  // `host_words` and `host_origins` are in host memory on every back end.
  const float* host_words = nullptr;    ///< Subspace by subspace, and word by word within each.
  const float* host_origins = nullptr;  ///< `centre - offsets`, padded, for each list.

  constexpr int first_pair(int subspace) const {
    return (subspace * pairs + code_bytes - 1) / code_bytes;
  }
  constexpr int subspace_of(int pair) const {
    return (pair < pairs ? pair : pairs - 1) * code_bytes / pairs;
  }
};

/// 8-bit storage. A vector is framed, perhaps rotated, multiplied by `gain`, and rounded into
/// [-127, 127]. Queries are too, so the lists are searched as any i8 lists are.
///
/// The rotation flips some signs and then takes the Hadamard transform of each `block` columns.
struct Quantizer {
  static constexpr int widest_block = 128;
  static constexpr float largest = 127;

  float gain = 0;
  int block = 1;  ///< 1 for no rotation, or a power of two from 16 that divides the padded width.
  Frame frame{};  ///< The index's frame.
  const float* host_offsets = nullptr;  ///< The frame's offsets, padded, in host memory.
  const float* zeros = nullptr;         ///< A padded row of zeros in the back end's memory.

  /// The frame in which the codes are scanned. It leaves bytes as they are, since they were framed
  /// before rounding. That framing also made cosine rank rows as l2 does.
  constexpr Frame byte_frame() const {
    return {frame.metric == Metric::ip ? Metric::ip : Metric::l2, 0, 1, zeros, zeros};
  }

  static constexpr bool flips(int column) {
    const std::uint32_t mixed = static_cast<std::uint32_t>(column + 1) * 0x9e3779b1U;
    return ((mixed ^ (mixed >> 15U)) * 0x85ebca6bU) >> 31U != 0;
  }

  /// Returns the gain for one vector. Scaling an inner-product query does not change how it ranks
  /// rows, so such a query is stretched to fill the whole 8-bit range.
  HALFNN_ANYWHERE float gain_for(bool query, float largest_value) const {
    if (!query || frame.metric != Metric::ip) return gain;
    return largest_value > 0 ? largest / largest_value : 0;
  }

  HALFNN_ANYWHERE static float rounded(float value) {
    return std::rint(std::fmin(std::fmax(value, -largest), largest));
  }

  /// The value in a row that a code stands for, given the code once its rotation is undone.
  HALFNN_ANYWHERE float decoded(float value, float offset) const {
    return std::fma(value, 1 / (gain * static_cast<float>(block)), -offset) / frame.scale;
  }
};

/// Centroids in the form that tensor cores multiply. Only a back end off the host has them.
struct CentroidRows {
  const std::byte* halves = nullptr;  ///< Each centroid, as a padded row of halves.
  const float* squares = nullptr;     ///< Each centroid's squared length, padded as the table is.
  float longest = 0;                  ///< The greatest length.
};

/// Bit codes, which follow RaBitQ. A row's residual is rotated at random, and each column is
/// rounded to one of 2^bits evenly spaced levels. The levels, counted from their middle and
/// multiplied by the row's gain, give an unbiased estimate of the residual's product with any
/// vector.
///
/// A code holds one plane for each bit of the levels, from the lowest bit up, and then its Tail.
/// Bit d % 8 of a plane's byte d / 8 belongs to column d.
///
/// A table of codes may have twice as many lists as there are centroids. List `centroids + c` is
/// then the second list of centroid c. It holds another code of some rows whose own lists are
/// elsewhere, and a query that probes list c scans both.
struct BitCode {
  /// The rotation works on a multiple of this many columns, and mixes as many in each round.
  static constexpr int block = 128;
  static constexpr int rounds = 3;
  /// A second list is chosen among this many of a row's nearest centroids. A farther one is seldom
  /// the best, and queries seldom probe it.
  static constexpr int second_candidates = 16;

  struct Tail {
    float gain;
    float squares;  ///< The residual's squared length in the frame.
    /// In a second list, this is the `address_of` the row in its own list, and otherwise it is 0.
    /// Packing a list moves rows toward its start, so the row may since have moved to a lower
    /// place.
    std::int64_t home;
  };

  int bits = 1;
  int width = 0;  ///< The dimension, rounded up to a multiple of `block`.
  int centroids = 1;

  // These three tables are in host memory. The first two have rows of `width` values.
  const float* signs = nullptr;    ///< For each round, the factors that it applies to the columns.
  const float* centres = nullptr;  ///< The centroids, rotated.
  const float* offsets = nullptr;  ///< The frame's offsets.

  /// The tables in the memory of a back end off the host. Such a back end rounds a query once for
  /// all its lists, so each code needs a bias for its centroid, which lies in `List::extents`.
  struct Resident {
    const float* signs = nullptr;
    const float* centres = nullptr;
    CentroidRows rows{};
  } resident{};

  static constexpr int width_for(int dim) { return (dim + block - 1) / block * block; }

  /// The step between levels that rounds a normal value of variance 1 with the least squared error.
  static constexpr float step_for(int level_bits) {
    return level_bits == 1 ? 1.596F : level_bits == 2 ? 0.996F : 0.335F;
  }

  constexpr int plane_bytes() const { return width / 8; }
  constexpr int tail_offset() const { return bits * plane_bytes(); }
  constexpr int code_bytes() const { return tail_offset() + static_cast<int>(sizeof(Tail)); }

  constexpr const float* centre_of(int list) const {
    return centres + std::int64_t{list % centroids} * width;
  }
};

/// How lists hold their rows: as plain elements, or as the codes of a Codebook, a Quantizer or a
/// BitCode.
///
/// Code that depends on the encoding calls `match`, which takes one function for each case. A new
/// case therefore fails to compile until each place handles it. This is not a std::variant because
/// kernels take it as an argument.
class Encoding {
 public:
  constexpr Encoding(Element element = Element::u8) : kind_(Kind::plain), element_(element) {}
  constexpr Encoding(const Codebook& book) : kind_(Kind::product), book_(book) {}
  constexpr Encoding(const Quantizer& quantizer) : kind_(Kind::scalar), quantizer_(quantizer) {}
  constexpr Encoding(const BitCode& code) : kind_(Kind::bits), code_(code) {}

  template <class Plain, class Product, class Scalar, class Bits>
  constexpr auto match(const Plain& plain, const Product& product, const Scalar& scalar,
                       const Bits& bits) const -> decltype(plain(Element{})) {
    switch (kind_) {
      case Kind::plain: return plain(element_);
      case Kind::product: return product(book_);
      case Kind::scalar: return scalar(quantizer_);
      case Kind::bits: return bits(code_);
    }
    __builtin_unreachable();
  }

  /// Whether the lists hold codes, from which a row can be had only approximately.
  constexpr bool is_coded() const { return kind_ != Kind::plain; }

  constexpr bool is_bit_code() const { return kind_ == Kind::bits; }

  /// The type of the values that reading a row gives. Codes decode to floats.
  constexpr Element decoded_element() const { return is_coded() ? Element::f32 : element_; }

  // These accessors do not check the kind. They are for kernels that `match` has already chosen for
  // one encoding.
  constexpr const Codebook& book() const { return book_; }
  constexpr const Quantizer& quantizer() const { return quantizer_; }
  constexpr const BitCode& bit_code() const { return code_; }

 private:
  enum class Kind : std::uint8_t { plain, product, scalar, bits };

  Kind kind_;
  union {
    Element element_;
    Codebook book_;
    Quantizer quantizer_;
    BitCode code_;
  };
};

/// Applies the Quantizer's rotation to a padded vector. Its length grows by the root of `block`.
void rotate(std::span<float> values, int block);

/// Writes a row or code of list `number`, which is in host memory, as a padded row of floats.
void decode(const Lists& lists, int number, const std::byte* code, float* row);

}  // namespace halfnn::kernels
