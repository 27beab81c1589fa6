// The two ways in which a warp multiplies a tile of codes by the queries of a work item. They give
// the same sums.
#pragma once

#include "cuda/bits/sinks.cuh"

namespace halfnn::kernels::gpu {

/// The two visitors of an octet whose sums this lane holds.
struct OwnVisitors {
  int first;
  Visitor terms[2];

  __device__ OwnVisitors(const Visits& visits, int first_of_octet)
      : first(first_of_octet + 2 * fragment_quarter()),
        terms{visits.visitors[first], visits.visitors[first + 1]} {}

  /// Turns the sums into estimates, and gives them to the sink.
  template <class Sink>
  __device__ void estimate(const Scores<int>& sums, const RowTerms (&rows)[lane_rows], int rounding,
                           Sink& sink) const {
#pragma unroll
    for (int column = 0; column < 2; ++column) {
      Partials partials;
#pragma unroll
      for (int i = 0; i < lane_rows; ++i)
        partials[i] = rows[i].partial(sums.of(i, column), terms[column].scaling);
      sink.take(first + column, terms[column], rounding, partials);
    }
  }
};

/// Multiplies codes of one bit by the planes of queries. The tile stays in registers while the
/// octets pass, and the codes have up to `Blocks` blocks of columns.
template <int Blocks>
class PlaneTiles {
  using Codes = CodeWords<Blocks>;

  /// This lane's part of four planes of its query.
  struct Planes {
    uint4 words[Blocks];

    __device__ Planes(const BitQueries& queries, int rounding, int four) {
      const auto* own = reinterpret_cast<const uint4*>(queries.planes) +
                        (2 * std::int64_t{rounding} + four) * 4 * Blocks + fragment_quarter();
#pragma unroll
      for (int i = 0; i < Blocks; ++i) words[i] = own[4 * i];
    }
  };

 public:
  static constexpr int resident_blocks = Blocks <= 3 ? 5 : Blocks <= 6 ? 4 : Blocks <= 8 ? 3 : 2;

  template <class Sink>
  __device__ static void scan(const Estimator& estimator, const Visits& visits,
                              const CodeItem& item, Sink& sink) {
    int first = item.first_visitor;
    const int last = first + (item.octets - 1) * octet;
    const auto rounding_at = [&](int at) {
      return visits.roundings[min(at, last) + fragment_row()];
    };
    int rounding = rounding_at(first);
    int next = rounding_at(first + octet);
    const TileReader tile(estimator, item);
    const Places places = tile.places();
    Codes codes(tile, places, 0, 0, Blocks <= 4 ? 4 * Blocks : estimator.queries.words);
    RowTerms rows[lane_rows];
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) rows[i] = tile.terms_at(places.of[i]);
    codes.settle(static_cast<std::uint32_t>(item.first) >> 31U);

    while (first <= last) {
      Planes planes(estimator.queries, rounding, 0);
#pragma unroll 1
      do {
        const OwnVisitors visitors(visits, first);
        const Scores<int> sums = multiply(codes, planes, estimator.queries, rounding);
        // The next octet's planes are loaded while this one's sums are examined.
        planes = Planes(estimator.queries, next, 0);
        const int later = rounding_at(first + 2 * octet);
        visitors.estimate(sums, rows, rounding, sink);
        rounding = next;
        next = later;
        first += octet;
      } while (first <= last && !sink.is_full());
      sink.flush();
    }
  }

 private:
  /// The planes are added from the highest down, which in two's complement is a negative one. If
  /// the octet has a fine query, the high planes come first. Those of a coarse one repeat its sign.
  __device__ static Scores<int> multiply(const Codes& codes, const Planes& low,
                                         const BitQueries& queries, int rounding) {
    Scores<int> sums = {};
    const bool is_fine = __any_sync(all_lanes, rounding % 2 != 0);
    if (is_fine) {
      add_planes(sums, codes, Planes(queries, rounding, 1), -2);
      scale(sums, 2);
    }
    add_planes(sums, codes, low, is_fine ? 2 : -2);
    return sums;
  }

  __device__ static void add_planes(Scores<int>& sums, const Codes& codes, const Planes& planes,
                                    int first_factor) {
#pragma unroll
    for (int plane = 3; plane >= 0; --plane) {
      if (plane < 3) scale(sums, plane == 2 ? first_factor : 2);
#pragma unroll
      for (int pair = 0; pair < Codes::pairs; ++pair) {
        const uint4 two = planes.words[2 * pair + plane / 2];
        codes.add_pair(sums, pair, plane % 2 == 0 ? uint2{two.x, two.y} : uint2{two.z, two.w});
      }
      if constexpr (Codes::has_lone_block) {
        const uint4 four = planes.words[Blocks - 1];
        codes.add_lone(sums, plane == 0   ? four.x
                             : plane == 1 ? four.y
                             : plane == 2 ? four.z
                                          : four.w);
      }
    }
  }
};

/// Spreads codes of any width and any number of bits into bytes, and multiplies those by the bytes
/// of either rounding. The sums of a few octets stay in registers while the columns pass.
class ByteTiles {
  static constexpr int step = 3;

 public:
  static constexpr int resident_blocks = 3;

  template <class Sink>
  __device__ static void scan(const Estimator& estimator, const Visits& visits,
                              const CodeItem& item, Sink& sink) {
    const TileReader tile(estimator, item);
    const Places places = tile.places();
#pragma unroll 1
    for (int first = 0; first < item.octets; first += step) {
      int roundings[step];
#pragma unroll
      for (int o = 0; o < step; ++o)
        roundings[o] = visits.roundings[item.first_visitor +
                                        min(first + o, item.octets - 1) * octet + fragment_row()];
      Scores<int> sums[step] = {};
#pragma unroll 1
      for (int word = fragment_quarter(); word < estimator.queries.words; word += 4) {
        add_columns(sums, estimator, tile, places, roundings, word);
      }
      RowTerms rows[lane_rows];
#pragma unroll
      for (int i = 0; i < lane_rows; ++i) rows[i] = tile.terms_at(places.of[i]);
#pragma unroll
      for (int o = 0; o < step; ++o) {
        if (first + o >= item.octets) break;
        OwnVisitors(visits, item.first_visitor + (first + o) * octet)
            .estimate(sums[o], rows, roundings[o], sink);
        if (sink.is_full()) sink.flush();
      }
    }
    sink.flush();
  }

 private:
  /// Adds the products for the 32 columns of one word of each plane.
  __device__ static void add_columns(Scores<int> (&sums)[step], const Estimator& estimator,
                                     const TileReader& tile, const Places& places,
                                     const int (&roundings)[step], int word) {
    const auto* queries = reinterpret_cast<const uint4*>(estimator.queries.bytes);
    uint4 levels[step][2];
#pragma unroll
    for (int i = 0; i < 2 * step; ++i)
      levels[i / 2][i % 2] =
          queries[2 * (std::int64_t{roundings[i / 2]} * estimator.queries.words + word) + i % 2];
#pragma unroll
    for (int b = 0; b < bands; ++b) {
      std::uint32_t bytes[2][8] = {};
#pragma unroll 1
      for (int plane = estimator.bits - 1; plane >= 0; --plane) {
#pragma unroll
        for (int row = 0; row < 2; ++row) {
          const std::uint32_t bits =
              __ldg(tile.words_at(places.of[2 * b + row]) + plane * estimator.queries.words + word);
#pragma unroll
          for (int i = 0; i < 8; ++i) bytes[row][i] = 2 * bytes[row][i] + (bits >> i & 0x01010101U);
        }
      }
#pragma unroll
      for (int i = 0; i < 4 * step; ++i) {
        const int part = i / step;
        const uint4 four = levels[i % step][part / 2];
        Traits<std::int8_t>::multiply(
            sums[i % step].fragments[b],
            {bytes[0][2 * part], bytes[1][2 * part], bytes[0][2 * part + 1],
             bytes[1][2 * part + 1]},
            part % 2 == 0 ? uint2{four.x, four.y} : uint2{four.z, four.w});
      }
    }
  }
};

}  // namespace halfnn::kernels::gpu
