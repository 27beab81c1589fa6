// The bodies of the inner loops over bit codes, for any instruction set.
//
// A product with four bits of a code has only 16 possible values, so it is looked up with a byte
// shuffle, for a whole vector of codes at once. Counting the bits of each plane of the query would
// take about twice as many instructions, even where a vector's bits can be counted in one.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "cpu/loops/simd.hpp"
#include "cpu/loops/target.hpp"

namespace halfnn::kernels::cpu {

/// The primitives that `Isa` has for bytes treat each 16 bytes of a vector, called a part, alone.
/// The exception is `narrowed`, which keeps the order of its four vectors.
template <class Isa>
struct LoopsOverBits {
  using Floats = typename Isa::Floats;
  using Bytes = typename Isa::Bytes;
  using Shorts = typename Isa::Shorts;
  using Ints = typename Isa::Ints;
  static constexpr int tile_codes = sizeof(Bytes);
  static constexpr int lanes = tile_codes / 4;
  static constexpr int parts = tile_codes / 16;
  static constexpr int top_level = (1 << query_bits) - 1;

  HALFNN_TARGET static float sum_of(const Floats* four) {
    Floats sums = (four[0] + four[1]) + (four[2] + four[3]);
#pragma GCC unroll 16
    for (int i = lanes - 1; i > 0; --i)
      sums[i - std::bit_floor(static_cast<unsigned>(i))] += sums[i];
    return sums[0];
  }

  HALFNN_TARGET static Rounded round_to_levels(const float* vector, const float* centre, int width,
                                               int bits, std::uint8_t* levels) {
    Floats sums[4]{};
    for (int first = 0; first < width; first += tile_codes) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        const int d = first + i * lanes;
        const Floats values = load<Floats>(vector + d) - load<Floats>(centre + d);
        sums[i] += values * values;
      }
    }
    const float squares = sum_of(sums);
    const float step = BitCode::step_for(bits) * std::sqrt(squares / static_cast<float>(width));
    const float per_step = step > 0 ? 1 / step : 0;
    const auto half = static_cast<float>(1 << (bits - 1));
    const Ints top = Ints{} + ((1 << bits) - 1);
    Floats products[4]{};
    for (int first = 0; first < width; first += tile_codes) {
      Ints own[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        const int d = first + i * lanes;
        const Floats values = load<Floats>(vector + d) - load<Floats>(centre + d);
        own[i] = __builtin_convertvector(values * per_step + half, Ints);
        own[i] = own[i] > 0 ? own[i] : Ints{};
        own[i] = own[i] < top ? own[i] : top;
        products[i] += (__builtin_convertvector(own[i], Floats) + (0.5F - half)) * values;
      }
      store(levels + first, Isa::narrowed(own));
    }
    const float product = sum_of(products);
    return {product > 0 ? squares / product : 0, squares};
  }

  /// An entry adds a level where the code's bit is set, and `top_level` less the level where it is
  /// clear. That differs from twice the centred product only by a constant.
  HALFNN_TARGET static void fill_tables(const std::uint8_t* levels, int width,
                                        std::uint8_t* tables) {
    static constexpr auto patterns = [] {
      std::array<std::array<std::uint8_t, tile_codes>, 5> made{};
      for (int at = 0; at < tile_codes; ++at) {
        for (int bit = 0; bit < 4; ++bit) made[bit][at] = (at >> bit) % 2 == 0 ? top_level : 0;
        made[4][at] = static_cast<std::uint8_t>(at / 16 * 4);
      }
      return made;
    }();
    for (int first = 0; first < width; first += 16) {
      const auto sixteen = Isa::in_each_part(levels + first);
#pragma GCC unroll 4
      for (int column = 0; column < 16; column += 4 * parts, tables += tile_codes) {
        Bytes entries{};
#pragma GCC unroll 4
        for (int bit = 0; bit < 4; ++bit) {
          const Bytes own = load<Bytes>(&patterns[4]) + static_cast<std::uint8_t>(column + bit);
          entries += Isa::look_up(sixteen, own) ^ load<Bytes>(&patterns[bit]);
        }
        store(tables, entries);
      }
    }
  }

  /// Byte 4j + t of a tile's vectors belongs to code `t * lanes + j`, which lets `add_sums` widen
  /// the sums in order without moving them between lanes.
  HALFNN_TARGET static void transpose(const std::byte* const* codes, int bytes,
                                      std::uint8_t* nibbles) {
    for (int first = 0; first < bytes; first += 16) {
      Bytes rows[16];
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i) {
        std::array<const std::byte*, parts> from{};
#pragma GCC unroll 4
        for (int p = 0; p < parts; ++p) from[p] = codes[i % 4 * lanes + 4 * p + i / 4] + first;
        rows[i] = Isa::joined(from);
      }
#pragma GCC unroll 4
      for (int stage = 0; stage < 4; ++stage) {
        Bytes next[16];
#pragma GCC unroll 16
        for (int i = 0; i < 16; ++i) next[i] = Isa::interleave(rows[i / 2], rows[i / 2 + 8], i % 2);
#pragma GCC unroll 16
        for (int i = 0; i < 16; ++i) rows[i] = next[i];
      }
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i, nibbles += 2 * tile_codes) {
        store(nibbles, rows[i] & 15);
        store(nibbles + tile_codes, rows[i] >> 4);
      }
    }
  }

  /// Adds the entries for `columns` of one plane, shifted by its number, to each query's totals.
  ///
  /// Four entries fit a byte. Those bytes are summed in pairs, as 16-bit numbers, and a second sum
  /// of the high bytes alone tells the two apart afterwards.
  template <int Queries>
  HALFNN_TARGET static void add_sums(const std::uint8_t* nibbles, const BitQuery* queries,
                                     int first, int columns, int plane, Ints (*totals)[4]) {
    Shorts pairs[Queries]{};
    Shorts highs[Queries]{};
    for (std::int64_t column = first; column < first + columns; column += 16) {
      Bytes codes[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) codes[i] = load<Bytes>(nibbles + column * lanes + i * tile_codes);
#pragma GCC unroll 4
      for (int q = 0; q < Queries; ++q) {
        const std::uint8_t* tables = queries[q].tables + 4 * column;
        Bytes sums{};
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i)
          sums += Isa::look_up(Isa::in_each_part(tables + 16 * i), codes[i]);
        pairs[q] += reinterpret_cast<Shorts>(sums);
        highs[q] += reinterpret_cast<Shorts>(sums) >> 8;
      }
    }
#pragma GCC unroll 4
    for (int q = 0; q < Queries; ++q) {
      const auto lows = reinterpret_cast<Ints>(pairs[q] - (highs[q] << 8));
      const auto high = reinterpret_cast<Ints>(highs[q]);
      totals[q][0] += (lows & 0xffff) << plane;
      totals[q][1] += (high & 0xffff) << plane;
      totals[q][2] += (lows >> 16) << plane;
      totals[q][3] += (high >> 16) << plane;
    }
  }

  template <int Queries>
  HALFNN_TARGET static Passer* estimate_for(const BitTiles& codes, const BitQuery* queries,
                                            int first_query, Passer* passers) {
    // The sums of this many columns stay under 2^15, so they widen as signed numbers.
    constexpr int most_columns = 2048;
    const int middle = top_level * codes.width / 2 * ((1 << codes.bits) - 1);
    const std::uint8_t* nibbles = codes.nibbles;
    queries += first_query;
    for (int tile = 0; tile < codes.tiles; ++tile) {
      Ints totals[Queries][4];
#pragma GCC unroll 16
      for (int i = 0; i < 4 * Queries; ++i) totals[i / 4][i % 4] = Ints{} - middle;
      for (int plane = 0; plane < codes.bits; ++plane, nibbles += codes.width / 4 * tile_codes) {
        for (int first = 0; first < codes.width; first += most_columns) {
          add_sums<Queries>(nibbles, queries, first, std::min(most_columns, codes.width - first),
                            plane, totals);
        }
      }
#pragma GCC unroll 4
      for (int q = 0; q < Queries; ++q) {
        Floats estimates[4];
        std::uint64_t passed = 0;
#pragma GCC unroll 4
        for (int t = 0; t < 4; ++t) {
          const int first = tile * tile_codes + t * lanes;
          const Floats products =
              __builtin_convertvector(totals[q][t], Floats) * load<Floats>(codes.gains + first);
          estimates[t] = Isa::fused(products, Floats{} - queries[q].scale / 2,
                                    load<Floats>(codes.biases + first) + queries[q].offset);
          passed |= std::uint64_t{Isa::not_less(Floats{} + queries[q].limit, estimates[t])}
                    << (t * lanes);
        }
        for (; passed != 0; passed &= passed - 1) {
          const int code = std::countr_zero(passed);
          *passers++ = {estimates[code / lanes][code % lanes],
                        static_cast<std::uint16_t>(tile * tile_codes + code),
                        static_cast<std::uint16_t>(first_query + q)};
        }
      }
    }
    return passers;
  }

  static int estimate(const BitTiles& codes, const BitQuery* queries, int count, Passer* passers) {
    if (count == most_bit_queries)
      return static_cast<int>(estimate_for<most_bit_queries>(codes, queries, 0, passers) - passers);
    Passer* next = passers;
    for (int q = 0; q < count; ++q) next = estimate_for<1>(codes, queries, q, next);
    return static_cast<int>(next - passers);
  }

  static constexpr BitLoops table() {
    return {tile_codes,      Isa::plane_byte_cost, Isa::float_cost, Isa::byte_cost,
            round_to_levels, fill_tables,          transpose,       estimate};
  }
};

}  // namespace halfnn::kernels::cpu
