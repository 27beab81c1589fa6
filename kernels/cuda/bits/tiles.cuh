// The two ways in which a warp multiplies a tile of codes by the queries of a work item. They give
// the same sums.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/bits/sinks.cuh"
#include "cuda/device/block.cuh"

namespace halfnn::kernels::gpu {

/// Turns the sums of an octet into estimates, and gives them to the sink.
template <class Sink>
__device__ void estimate_octet(const Scores<int>& sums, const RowTerms (&rows)[lane_rows],
                               const Visitors& visitors, int o, Sink& sink) {
#pragma unroll
  for (int column = 0; column < 2; ++column) {
    const int place = o * octet + 2 * fragment_quarter() + column;
    const Visitor visitor = visitors.terms[place];
    Partials partials;
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) partials[i] = rows[i].partial(sums.of(i, column), visitor.scaling);
    sink.take(place, visitor, partials);
  }
  sink.flush_if_full();
}

/// Multiplies codes of one bit by the planes of coarse queries. The tile stays in registers, and
/// shared memory holds the planes. The codes have up to `Blocks` times 128 columns.
template <int Blocks>
class PlaneTiles {
  static constexpr int plane_words = 4 * Blocks;
  /// The padding puts the words that a warp loads together in different banks.
  static constexpr int query_words = coarse_planes * plane_words + 8;

 public:
  static constexpr int staged_bytes = bit_item_queries(Blocks) * query_words * sizeof(std::uint32_t);

  /// Starts copying the coarse planes of this thread's query to its place in shared memory.
  __device__ static void stage(const BitQueries& queries, int query) {
    const int blocks = Blocks <= exact_blocks ? Blocks : queries.words / 4;
    const auto* from = reinterpret_cast<const uint4*>(queries.planes) + std::int64_t{query} * 2 * fine_planes * blocks;
    uint4* to = dynamic_memory + threadIdx.x * query_words / 4;
#pragma unroll
    for (int i = 0; i < coarse_planes * Blocks; ++i) {
      if (i % Blocks < blocks) {
        __pipeline_memcpy_async(to + i, from + i / Blocks * blocks + i % Blocks, sizeof(uint4));
      } else {
        to[i] = {};
      }
    }
  }

  template <class Sink>
  __device__ static void scan(const Estimator& estimator, const CodeTile& tile,
                              const Visitors& visitors, int octets, Sink& sink) {
    const PlaneTiles held(estimator, tile);
    const std::uint32_t* planes = in_register(reinterpret_cast<const std::uint32_t*>(dynamic_memory) + fragment_row() * query_words);
#pragma unroll 1
    for (int o = 0; o < octets; ++o, planes += octet * query_words) {
      estimate_octet(held.multiply(planes), held.rows_, visitors, o, sink);
    }
  }

 private:
  /// Narrower codes than this each have their own tiles. Wider ones may take the next that fits,
  /// whose last columns repeat theirs and meet zeros.
  static constexpr int exact_blocks = 4;
  static constexpr int pairs = Blocks / 2;

  __device__ PlaneTiles(const Estimator& estimator, const CodeTile& tile) {
    int places[lane_rows];
    tile.find_places(places);
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      const auto* code = reinterpret_cast<const std::uint32_t*>(tile.code_at(places[i]));
#pragma unroll
      for (int pair = 0; pair < pairs; ++pair) {
        int word = 8 * pair + 2 * fragment_quarter();
        if (Blocks > exact_blocks) word = min(word, estimator.queries.words - 2);
        uint4& fragment = wide_[i / 2][pair];
        (i % 2 == 0 ? fragment.x : fragment.y) = __ldg(code + word);
        (i % 2 == 0 ? fragment.z : fragment.w) = __ldg(code + word + 1);
      }
      if constexpr (Blocks % 2 != 0) {
        (i % 2 == 0 ? narrow_[i / 2].x : narrow_[i / 2].y) = __ldg(code + 8 * pairs + fragment_quarter());
      }
      rows_[i] = tile.terms_at(places[i]);
    }
  }

  /// The planes are added from the highest down, which in two's complement is a negative one.
  __device__ Scores<int> multiply(const std::uint32_t* planes) const {
    Scores<int> sums = {};
#pragma unroll
    for (int plane = coarse_planes - 1; plane >= 0; --plane) {
      const std::uint32_t* words = planes + plane * plane_words;
#pragma unroll
      for (int i = 0; i < 4 * bands; ++i) sums.fragments[i / 4][i % 4] *= plane == coarse_planes - 2 ? -2 : 2;
#pragma unroll
      for (int pair = 0; pair < pairs; ++pair) {
        const uint2 query = *reinterpret_cast<const uint2*>(words + 8 * pair + 2 * fragment_quarter());
#pragma unroll
        for (int b = 0; b < bands; ++b) count_common_bits(sums.fragments[b], wide_[b][pair], query);
      }
      if constexpr (Blocks % 2 != 0) {
        const std::uint32_t query = words[8 * pairs + fragment_quarter()];
#pragma unroll
        for (int b = 0; b < bands; ++b) count_common_bits(sums.fragments[b], narrow_[b], query);
      }
    }
    return sums;
  }

  uint4 wide_[bands][pairs > 0 ? pairs : 1];
  uint2 narrow_[bands];
  RowTerms rows_[lane_rows];
};

/// Spreads codes of any width and any number of bits into bytes, and multiplies those by the bytes
/// of either rounding. The sums of a few octets stay in registers while the columns pass.
class ByteTiles {
  static constexpr int step = 3;

 public:
  static constexpr int staged_bytes = 0;

  __device__ static void stage(const BitQueries& /*queries*/, int /*query*/) {}

  template <class Sink>
  __device__ static void scan(const Estimator& estimator, const CodeTile& tile,
                              const Visitors& visitors, int octets, Sink& sink) {
    int places[lane_rows];
    tile.find_places(places);
#pragma unroll 1
    for (int first = 0; first < octets; first += step) {
      const std::int8_t* queries[step];
#pragma unroll
      for (int o = 0; o < step; ++o) {
        const std::int64_t rounding = visitors.roundings[min(first + o, octets - 1) * octet + fragment_row()];
        queries[o] = estimator.queries.bytes + rounding * 32 * estimator.queries.words;
      }
      Scores<int> sums[step] = {};
#pragma unroll 1
      for (int word = fragment_quarter(); word < estimator.queries.words; word += 4) {
        add_columns(sums, estimator, tile, places, queries, word);
      }
      RowTerms rows[lane_rows];
#pragma unroll
      for (int i = 0; i < lane_rows; ++i) rows[i] = tile.terms_at(places[i]);
#pragma unroll
      for (int o = 0; o < step; ++o) {
        if (first + o < octets) estimate_octet(sums[o], rows, visitors, first + o, sink);
      }
    }
  }

 private:
  /// Adds the products for the 32 columns of one word of each plane.
  __device__ static void add_columns(Scores<int> (&sums)[step], const Estimator& estimator,
                                     const CodeTile& tile, const int (&places)[lane_rows],
                                     const std::int8_t* const (&queries)[step], int word) {
    uint4 levels[step][2];
#pragma unroll
    for (int i = 0; i < 2 * step; ++i) levels[i / 2][i % 2] = __ldg(reinterpret_cast<const uint4*>(queries[i / 2]) + 2 * word + i % 2);
#pragma unroll
    for (int b = 0; b < bands; ++b) {
      std::uint32_t bytes[2][8] = {};
#pragma unroll 1
      for (int plane = planes_in_entry(estimator) - 1; plane >= 0; --plane) {
#pragma unroll
        for (int row = 0; row < 2; ++row) {
          const std::uint32_t bits = __ldg(reinterpret_cast<const std::uint32_t*>(tile.code_at(places[2 * b + row])) + plane * estimator.queries.words + word);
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
            {bytes[0][2 * part], bytes[1][2 * part], bytes[0][2 * part + 1], bytes[1][2 * part + 1]},
            part % 2 == 0 ? uint2{four.x, four.y} : uint2{four.z, four.w});
      }
    }
  }
};

}  // namespace halfnn::kernels::gpu
