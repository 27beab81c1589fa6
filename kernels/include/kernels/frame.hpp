// The frame in which centroids are stored and scores are estimated, and the error margins of those
// estimates. docs/precision.md derives the margins.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "kernels/half.hpp"

#ifdef __CUDACC__
#define HALFNN_ANYWHERE __host__ __device__
#else
#define HALFNN_ANYWHERE
#endif

namespace halfnn::kernels {

/// Under `hamming`, rows are u8 and each of their bits is a column of the centroids, whose frame
/// leaves it 0 or 1.
enum class Metric : std::uint8_t { l2, cosine, ip, hamming };

/// The columns of the centroids of rows that have `dim` elements.
constexpr int centroid_columns(Metric metric, int dim) {
  return metric == Metric::hamming ? 8 * dim : dim;
}

/// Column `d` of a row of packed bits, in which a byte's lowest bit comes first.
constexpr int bit_of(const std::byte* row, int d) {
  return std::to_integer<int>(row[d / 8]) >> d % 8 & 1;
}

/// What a search needs to know about a query. It is computed once per batch.
struct QueryFacts {
  double squares = 0;        ///< The squared length of the query as given.
  float multiplier = 0;      ///< The factor that brings the query into the frame.
  float extent = 0;          ///< The squared length in the frame; infinite for a stray.
  bool in_integers = false;  ///< Whether the query's distances are exact integers.
};

/// Centres and scales vectors so that they suit half precision, whatever the data's units.
///
/// Element x in column d becomes `fma(x, multiplier, offsets[d])`. The multiplier is `scale`, and
/// under cosine also divides by the vector's length. An inner-product query is not centred, and is
/// brought to `query_length`. A stray is a vector that the frame cannot hold. No estimate can rule
/// one out, so its distances are always computed directly.
struct Frame {
  static constexpr float query_length = 512;

  Metric metric = Metric::l2;
  /// The length of the vector `offsets` is less than 2 to this power.
  std::int16_t offsets_exponent = 0;
  float scale = 1;                 ///< A power of two.
  const float* offsets = nullptr;  ///< `padded_dim` values in the back end's memory.
  /// The offsets for queries, which are `offsets` or, under ip, zeros.
  const float* query_offsets = nullptr;

  /// `row_multiplier` and `query_multiplier` take the vector's squared length. They return 0 if the
  /// multiplier would not be a normal float.
  HALFNN_ANYWHERE float row_multiplier(double squares) const {
    return metric == Metric::cosine ? to_length(scale, squares) : scale;
  }
  HALFNN_ANYWHERE float query_multiplier(double squares) const {
    return metric == Metric::ip ? to_length(query_length, squares) : row_multiplier(squares);
  }

  /// Returns a row's extent, which its bias and its error are proportional to. That is its squared
  /// length in the frame or, under ip, its length there. A stray's extent is infinite.
  HALFNN_ANYWHERE float row_extent(double squares, float framed_squares) const {
    // A zero row is as far from any query as a row at right angles to it.
    if (metric == Metric::cosine && squares == 0) return framed_squares + scale * scale;
    const float extent = checked_extent(row_multiplier(squares), framed_squares);
    return metric == Metric::ip ? std::sqrt(extent) : extent;
  }

  HALFNN_ANYWHERE static float checked_extent(float multiplier, float framed_squares) {
    const bool fits = multiplier != 0 && framed_squares < largest_half * largest_half;
    return fits ? framed_squares : INFINITY;
  }

 private:
  HALFNN_ANYWHERE static float to_length(float length, double squares) {
    const auto multiplier = static_cast<float>(length / std::sqrt(squares));
    return multiplier >= FLT_MIN && multiplier <= FLT_MAX ? multiplier : 0;
  }
};

/// How far a scan's estimated scores can be from the true ones. Higher scores are nearer.
///
/// A row's worst possible score is its product with the query plus `low` times its extent, and its
/// best possible score uses `high` instead. A row is surely farther than another if the other's
/// worst score beats its best by more than the query's margin.
struct Margins {
  float low = 0;
  float high = 0;
  bool in_frame = false;
  double per_extent = 0;      ///< The factor of a query's extent in its margin.
  double per_squares = 0;     ///< The factor of a query's squared length in its margin.
  double per_length = 0;      ///< The factor of a query's length in its margin.
  double fixed = 0;           ///< The constant term of a query's margin.
  double per_multiplier = 0;  ///< The factor of a query's multiplier in its margin.
  /// A query whose squared length reaches this may have distances that overflow. Those all tie, so
  /// no estimate can rule out a row.
  double overflowing_squares = INFINITY;

  /// The margins for products in the frame, whose elements have a relative rounding error of at
  /// most `unit`. A row may also be displaced by a distance of up to `slack`. `takes_root` tells
  /// whether l2 distances are ranked by their roots.
  static Margins for_floats(const Frame& frame, bool takes_root, int dim, double unit,
                            double slack = 0) {
    const double share = unit / 4;
    const double relative = 2 * unit + share + (dim + 64) * 0x1p-21;
    const double normalising = frame.metric == Metric::cosine ? frame.scale * 0x1p-22 : 0;
    const double absolute = 0x1p-25 * std::sqrt(dim) + normalising + slack;
    // Distances that differ by less than the smallest float may tie.
    const double underflow = 0x1p-149 * frame.scale;
    if (frame.metric == Metric::ip) {
      const auto spread = static_cast<float>(relative * Frame::query_length);
      // Rows tie if their whole products, centre included, round to one float.
      const double centre = std::ldexp(1.0, frame.offsets_exponent);
      const double overflowing_length = 0x1p127 * frame.scale / (largest_half + centre);
      return {.low = -spread,
              .high = spread,
              .in_frame = true,
              .fixed = (4 * absolute + centre * 0x1p-23) * Frame::query_length,
              .per_multiplier = underflow,
              .overflowing_squares = overflowing_length * overflowing_length};
    }
    const double farthest = 2.0 * largest_half;
    const bool overflows =
        frame.metric == Metric::l2 && farthest / frame.scale >= (takes_root ? 0x1p127 : 0x1p63);
    return {.low = static_cast<float>(-(1 + relative) / 2),
            .high = static_cast<float>(-(1 - relative) / 2),
            .in_frame = true,
            .per_extent = relative,
            .fixed =
                6 * absolute * absolute / share + underflow * (takes_root ? farthest : frame.scale),
            .overflowing_squares = overflows ? 0 : INFINITY};
  }

  /// The margins for exact products of bytes that are finished in float. Under l2 a row's extent is
  /// its squared length. Under cosine the product is scaled by the row's multiplier.
  static Margins for_integers(const Frame& frame) {
    constexpr float relative = 0x1p-20F;
    if (frame.metric == Metric::cosine) return {.per_length = frame.scale * relative};
    if (frame.metric == Metric::ip) return {};
    return {.low = -(1 + relative) / 2, .high = -(1 - relative) / 2, .per_squares = relative};
  }

  /// Returns the query's margin, which is infinite for a stray.
  HALFNN_ANYWHERE float of(const QueryFacts& query) const {
    if (!in_frame) {
      return static_cast<float>(per_squares * query.squares +
                                per_length * std::sqrt(query.squares));
    }
    if (query.extent == INFINITY || query.squares >= overflowing_squares) return INFINITY;
    return static_cast<float>(per_extent * query.extent + per_multiplier * query.multiplier +
                              fixed);
  }

  /// Returns a row's worst possible score, given its best.
  HALFNN_ANYWHERE float worst(float best, float extent) const {
    return extent == INFINITY ? -INFINITY : best - (high - low) * extent;
  }
};

}  // namespace halfnn::kernels
