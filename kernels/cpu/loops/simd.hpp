// The CPU's inner loops, compiled once for each instruction set.
#pragma once

#include <cstdint>

#include "kernels/cpu.hpp"
#include "kernels/host/arena.hpp"

namespace halfnn::kernels::cpu {

/// The scorer takes this many queries at a time.
inline constexpr int query_block = 4;
/// An Estimator takes this many rows at a time.
inline constexpr int row_block = 6;

/// Rows as an Estimator reads them: floats in the frame, or bytes with their top bits flipped. A
/// row's score is its product with a query, times its multiplier, plus its bias.
struct Tile {
  const std::uint32_t* words;  ///< The rows lie end to end, with `row_words` words each.
  const float* multipliers;
  const float* biases;
  /// The number of rows. The three arrays are padded to a multiple of `row_block` rows.
  int count;
  int row_words;
};

/// Up to two vectors' worth of queries, one in each lane. With rows broadcast to all lanes, a
/// product needs no sum across lanes, and the rows need no transposing.
struct Panel {
  const std::uint32_t* words;  ///< Word w of the query in lane i is at `words[w * lanes + i]`.
  const std::int32_t* starts;  ///< The initial sum of each lane, for products of bytes.
  const float* least;          ///< The lowest score that passes, for each lane.
  int lanes;                   ///< The number of lanes in one or two vectors.
};

struct Passer {
  float score;  ///< The estimate. It may be NaN, which passes any bound.
  std::uint16_t row;
  std::uint16_t lane;
};

/// Estimates the score of each row of the tile for each query of the panel. Writes the pairs that
/// reach their query's `least`, and returns their number.
using Estimator = int (*)(const Tile& tile, const Panel& panel, Passer* passers);

/// The loops for few queries take this many rows at a time.
inline constexpr int placed_block = 8;

/// While a loop reads a byte of a row, it prefetches the one so many rows and bytes further on.
struct Lookahead {
  int rows;
  int bytes;
};

/// Rows where they lie, in the type in which they are stored. For floats, a row is brought into the
/// frame with its multiplier as it is read. For bytes, the multiplier scales the product.
struct PlacedRows {
  /// This goes on for `ahead.rows` past the padding.
  const std::byte* const* rows;
  const float* multipliers;
  const float* biases;
  const float* offsets;  ///< The frame's.
  /// The number of rows. The three arrays are padded to a multiple of `placed_block` rows.
  int count;
  Lookahead ahead;
  int width;
  Element element;
};

/// Queries that each lie in one piece, as floats in the frame or as bytes of the rows' type.
struct WholeQueries {
  const std::uint32_t* const* words;
  const float* least;  ///< The lowest score that passes, for each query.
  int count;
};

/// Does what an Estimator does. A Passer's lane is the number of its query.
using PlacedEstimator = int (*)(const PlacedRows& rows, const WholeQueries& queries,
                                Passer* passers);

/// The loops for a few queries, which would leave most lanes of a Panel idle. The lanes share out a
/// row's columns or a table's centroids instead, and nothing is converted or copied first.
struct FewLoops {
  /// Gives the same scores as `InnerLoops::score_centroids`, for any `count`.
  void (*score_centroids)(const float* queries, int count, const CentroidTable& table,
                          float* scores);
  /// Gives those scores too, without biases, for centroids that each lie in one piece.
  void (*score_chosen)(const float* query, const Half* const* centroids, int count, int width,
                       float* scores);
  PlacedEstimator estimate_floats;
  /// This is null if the instruction set multiplies bytes no faster than floats.
  PlacedEstimator estimate_bytes;
};

/// What is left to know of a row or a centroid once it is in the words that a product reads. Those
/// hold its floats, or the nearest multiples of `scale`. Bytes hold those plus 128.
struct Operand {
  float scale;
  float squares;  ///< The squared length of the vector as it was given.
  float error;    ///< The distance by which rounding moved it.
};

/// A vector with this squared length, or more, has no words and no bounds.
inline constexpr float most_operand_squares = 0x1p60F;
/// Bounds on a score leave this much for all that underflow can do.
inline constexpr float score_floor = 0x1p-60F;
/// A centroid's group is its number modulo this.
inline constexpr int centroid_groups = 64;

/// Rows that lie end to end, with as many words each as the centroids have.
struct OperandRows {
  const std::uint32_t* words;
  const Operand* operands;
  const float* lengths;
  int count;  ///< A multiple of `row_block`.
};

/// Centroids in panels, with one in each lane. Word w of centroid i of a panel is at `w * panel +
/// i` from that panel's start. The other arrays hold one value for each centroid.
struct CentroidPanels {
  const std::uint32_t* words = nullptr;
  const std::int32_t* starts = nullptr;  ///< The initial sums, for products of bytes.
  const float* scales = nullptr;
  const float* squares = nullptr;
  const float* lengths = nullptr;
  const float* errors = nullptr;
  int count = 0;  ///< A multiple of `centroid_groups`.
  int row_words = 0;
  /// The most that float arithmetic adds to an estimate's error, as a share of the sum of the two
  /// vectors' squared lengths. The scorer's own rounding is part of it.
  float slack = 0;
};

/// The inner loops that assign rows to centroids. Every `width` is a padded dimension.
struct CentroidLoops {
  int panel;         ///< The centroids in a panel.
  int word_columns;  ///< This is 1 for floats, 2 for 16-bit numbers and 4 for bytes.

  Operand (*to_operand)(const float* vector, int width, std::uint32_t* words);

  /// Bounds the scores that `InnerLoops::score_centroids` would give. For each row, `lows` gets a
  /// lower bound for every centroid, and `highs` the lowest upper bound in every group.
  void (*bound_scores)(const OperandRows& rows, const CentroidPanels& centroids, float* lows,
                       float* highs);

  /// Writes the numbers of the lows that are at most `limit`, and returns how many there are.
  int (*find_within)(const float* lows, int count, float limit, std::int32_t* lists);

  /// Adds a row to the sums of k-means, as `sum_unit` describes.
  void (*add_to_sums)(const float* framed, int width, std::int64_t* sums);
};

/// A scan of bit codes rounds each column of a query to this many bits.
inline constexpr int query_bits = 4;
/// A scan of bit codes takes at most this many queries and this many codes at a time.
inline constexpr int most_bit_queries = 4;
inline constexpr int most_bit_codes = 128;

/// What is left to know of a vector that has been rounded to levels. See BitCode::Tail.
struct Rounded {
  float gain;
  float squares;
};

/// Bit codes in tiles, each of which has one code for every byte of a vector. For each four columns
/// of each plane, a tile holds a vector with those four bits of every code.
struct BitTiles {
  const std::uint8_t* nibbles;
  const float* gains;
  const float* biases;  ///< These are infinite for the codes that pad the last tile.
  int tiles;
  int width;
  int bits;
};

/// A query as it meets the codes of one centroid. A code's estimate is `offset`, plus its bias,
/// minus `scale` times its gain times the product of the two vectors of levels.
struct BitQuery {
  const std::uint8_t* tables;
  float offset;
  float scale;
  float limit;  ///< The highest estimate that passes. It is finite.
};

/// The inner loops for bit codes. Every `width` is that of a BitCode.
struct BitLoops {
  int tile_codes;
  /// The nanoseconds that multiplying takes for each byte of a code's planes, and for each column
  /// of a row of floats or of bytes.
  double plane_byte_cost;
  double float_cost;
  double byte_cost;

  /// Rounds each column of `vector - centre` to one of 2^bits levels.
  Rounded (*round_to_levels)(const float* vector, const float* centre, int width, int bits,
                             std::uint8_t* levels);

  /// Writes a table of 16 bytes for each four levels of a query, which gives their product with any
  /// four bits.
  void (*fill_tables)(const std::uint8_t* levels, int width, std::uint8_t* tables);

  /// Makes one tile from the first `bytes` of each of `tile_codes` codes.
  void (*transpose)(const std::byte* const* codes, int bytes, std::uint8_t* nibbles);

  /// Writes the pairs of a code and a query whose estimate passes, and returns their number. A
  /// Passer's lane is the number of its query.
  int (*estimate)(const BitTiles& codes, const BitQuery* queries, int count, Passer* passers);
};

/// The inner loops of one instruction set. Every `width` is a padded dimension.
struct InnerLoops {
  const char* name;
  int lanes;  ///< Floats in a vector.

  /// Scores `count` queries (a multiple of `query_block`; in the frame, `padded_dim` values each)
  /// against every centroid. `scores` holds `pitch()` values per query.
  void (*score_centroids)(const float* queries, int count, const CentroidTable& table,
                          float* scores);

  /// Brings a row into a frame. A row of floats may be converted in place.
  void (*to_frame)(const std::byte* row, Element element, int width, float multiplier,
                   const float* offsets, float* framed);

  DirectSums (*direct)(const std::byte* row, Element element, int width, const float* query,
                       Metric metric);
  /// Gives the same sums in less time, for a row of bytes and a query whose values are bytes too.
  DirectSums (*direct_bytes)(const std::byte* row, Element element, int width,
                             const std::int16_t* query, Metric metric);

  /// Returns the nearest of a subspace's words. A tie goes to the lower number. `columns` holds the
  /// first column of all the words, then the second, and so on.
  int (*nearest_word)(const float* residual, const float* columns, int count);

  CentroidLoops centroids;
  BitLoops bits;
  const FewLoops* few;

  Estimator estimate_floats;
  /// The Estimators for u8 and for i8 are null if a Panel of bytes would be no faster than
  /// `few->estimate_bytes`.
  Estimator estimate_unsigned = nullptr;
  Estimator estimate_signed = nullptr;

  double squares_of(const float* vector, int width) const {
    return direct(reinterpret_cast<const std::byte*>(vector), Element::f32, width, vector,
                  Metric::cosine)
        .row_squares;
  }
};

/// A buffer needs this many spare bytes for `line_aligned`.
inline constexpr int line_bytes = 64;

/// Rounds a buffer's start up to a cache line, so that no vector straddles two.
template <class T>
T* line_aligned(T* start) {
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  return start + (round_up(address, line_bytes) - address) / sizeof(T);
}

inline void prefetch_bytes(const void* start, std::int64_t bytes) {
  for (std::int64_t at = 0; at < bytes; at += line_bytes)
    __builtin_prefetch(static_cast<const std::byte*>(start) + at, 0, 2);
}

/// Writes a dense vector as floats, leaving the padding of `to` alone.
inline void widen(const std::byte* vector, Element element, int dim, float* to) {
  visit(element, [&]<class T>(T) {
    const T* values = reinterpret_cast<const T*>(vector);
    for (int d = 0; d < dim; ++d) to[d] = Traits<T>::widen(values[d]);
  });
}

/// Writes the `dim` bytes of a dense vector of packed bits, which may be given in any type. Throws
/// QueryNotFinite.
inline void narrow_to_bytes(const std::byte* vector, Element element, int dim, std::byte* to) {
  visit(element, [&]<class T>(T) {
    for (int d = 0; d < dim; ++d) {
      const float value = Traits<T>::widen(reinterpret_cast<const T*>(vector)[d]);
      if (!Traits<std::uint8_t>::accepts(value)) throw QueryNotFinite();
      to[d] = std::byte{Traits<std::uint8_t>::narrow(value)};
    }
  });
}

extern const FewLoops avx2_few_loops;

const InnerLoops& portable_loops();
const InnerLoops& avx2_loops();
const InnerLoops& avx512_loops();
const InnerLoops& neon_loops();

/// The instruction set must be one of this architecture's.
const InnerLoops& loops_for(Simd simd);

}  // namespace halfnn::kernels::cpu
