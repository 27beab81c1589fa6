// The queries of a search of bits, as its scans read them.
//
// A query is rotated and rounded to signed levels once, for all its lists. The error of that is in
// proportion to its length, while a code's is in proportion to the query's distance from the
// centroid. So there are two roundings: a coarse one of four bits, and a fine one of eight for the
// centroids that are much nearer than the origin, and for codes of several bits.
#pragma once

#include "cuda/shortlist/shortlist.hpp"

namespace halfnn::kernels::gpu {

inline constexpr int coarse_planes = 4;
inline constexpr int fine_planes = 8;

/// Turns the sum of a code's levels times a query's into the factor of the code's gain.
struct alignas(8) Scaling {
  float factor;
  float shift;
};

/// Rounding r of query q is number 2q + r in each array, where r is 1 for the fine one.
struct BitQueries {
  BitQueries() = default;
  BitQueries(Carver& carver, std::int64_t count, int width)
      : words(width / 32),
        scalings(carver.take<Scaling>(2 * count)),
        planes(carver.take<std::uint32_t>(2 * count * fine_planes * words)),
        bytes(carver.take<std::int8_t>(2 * count * width)) {}

  int words = 0;  ///< The words in one plane.
  Scaling* scalings = nullptr;
  /// Each rounding has eight planes of its levels in two's complement, from the lowest bit up.
  std::uint32_t* planes = nullptr;
  /// The levels as bytes. Among each 32, byte 4i + j is that of column 8j + i.
  std::int8_t* bytes = nullptr;
};

/// What an estimate needs. A row's is its pair's offset, plus its bias, plus its gain times the
/// scaled sum.
struct Estimator {
  Lists lists;
  ProbedLists probed;
  BitQueries queries;
  Shortlist shortlist;  ///< It gives the offsets, except under hamming.
  bool gives_addresses = false;
};

/// Pads the queries as `halve_queries` does, and fills the estimator's queries and its shortlist's
/// halves. It writes the `facts` that ranking needs, in which a query of bytes is ranked
/// `in_integers` if that is set, and clears any `tallies`.
void admit_bit_queries(Arriving from, Rows queries, const Estimator& estimator, bool in_integers,
                       QueryFacts* facts, Signals* signals, Tally* tallies, Chain chain);

}  // namespace halfnn::kernels::gpu
