// The bodies of the inner loops over rows and centroids, for any instruction set. target.hpp says
// how they are compiled.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "cpu/loops/bits.hpp"
#include "cpu/loops/centroids.hpp"

namespace halfnn::kernels::cpu {

template <class Isa>
struct Loops {
  using Floats = typename Isa::Floats;
  static constexpr int lanes = sizeof(Floats) / sizeof(float);

  template <class T>
  HALFNN_TARGET static Floats widened(const T* values) {
    if constexpr (std::is_same_v<T, float>) {
      return load<Floats>(values);
    } else {
      return Isa::widen(values);
    }
  }

  /// This many vectors of centroids are scored together, which is as many as let the sums of a
  /// query block stay in registers.
  static constexpr int centroid_vectors = lanes == 16 ? 4 : 2;
  static constexpr int centroids = centroid_vectors * lanes;

  HALFNN_TARGET static void widen_centroids(const CentroidTable& table, int first, float* columns) {
    const auto* halves = static_cast<const std::uint16_t*>(table.pairs);
    for (std::int64_t pair = 0; pair < padded_dim(table.dim) / 2; ++pair) {
      const std::uint16_t* packed = halves + 2 * (pair * table.pitch() + first);
#pragma omp simd
      for (int c = 0; c < centroids; ++c) {
        columns[2 * pair * centroids + c] = from_half_bits(packed[2 * c]);
        columns[(2 * pair + 1) * centroids + c] = from_half_bits(packed[2 * c + 1]);
      }
    }
  }

  HALFNN_TARGET static void score_centroids(const float* queries, int count,
                                            const CentroidTable& table, float* scores) {
    const std::int64_t width = padded_dim(table.dim);
    ArenaVector<float> columns(width * centroids);
    std::array<float, centroids> biases{};
    for (int first = 0; first < table.count; first += centroids) {
      widen_centroids(table, first, columns.data());
      if (table.biases != nullptr) std::copy_n(table.biases + first, centroids, biases.begin());
      for (std::int64_t block = 0; block < count; block += query_block) {
        constexpr int together = query_block * centroid_vectors;
        Floats sums[together];
#pragma GCC unroll 16
        for (int i = 0; i < together; ++i) {
          sums[i] = load<Floats>(&biases[i % centroid_vectors * lanes]);
        }
        for (std::int64_t d = 0; d < width; ++d) {
#pragma GCC unroll 16
          for (int i = 0; i < together; ++i) {
            const Floats difference =
                queries[(block + i / centroid_vectors) * width + d] -
                load<Floats>(&columns[d * centroids + i % centroid_vectors * lanes]);
            sums[i] = Isa::fused(difference, difference, sums[i]);
          }
        }
#pragma GCC unroll 16
        for (int i = 0; i < together; ++i) {
          float* row = scores + (block + i / centroid_vectors) * table.pitch();
          const Floats sum = sums[i];
          std::memcpy(row + first + i % centroid_vectors * lanes, &sum, sizeof sum);
        }
      }
    }
  }

  template <class T>
  HALFNN_TARGET static void frame_as(const std::byte* row, int width, float multiplier,
                                     const float* offsets, float* framed) {
    const T* values = reinterpret_cast<const T*>(row);
    const Floats multipliers = multiplier - Floats{};
    for (int d = 0; d < width; d += lanes) {
      const Floats own = Isa::fused(widened(values + d), multipliers, load<Floats>(offsets + d));
      std::memcpy(framed + d, &own, sizeof own);
    }
  }

  static void to_frame(const std::byte* row, Element element, int width, float multiplier,
                       const float* offsets, float* framed) {
    visit(element, [&]<class T>(T) { frame_as<T>(row, width, multiplier, offsets, framed); });
  }

  template <class T, bool Differences>
  HALFNN_TARGET static DirectSums direct_as(const std::byte* row, int width, const float* query) {
    const T* values = reinterpret_cast<const T*>(row);
    // Column d is summed in place d % chunk_elements, so every instruction set adds in one order.
    using Doubles = typename Isa::Doubles;
    constexpr int parts = 2 * chunk_elements / lanes;
    Doubles cross[parts]{};
    Doubles squares[parts]{};
    for (int chunk = 0; chunk < width; chunk += chunk_elements) {
#pragma GCC unroll 8
      for (int part = 0; part < parts; ++part) {
        const int first = chunk + part / 2 * lanes;
        const Doubles x = Isa::half_in_doubles(widened(values + first), part % 2);
        const Doubles q = Isa::half_in_doubles(load<Floats>(query + first), part % 2);
        cross[part] += Differences ? (q - x) * (q - x) : q * x;
        if (!Differences) squares[part] += x * x;
      }
    }
    return {sum_of<parts>(cross), Differences ? 0 : sum_of<parts>(squares)};
  }

  /// Adds the upper half of the values to the lower half, until one is left.
  template <int Parts>
  HALFNN_TARGET static double sum_of(typename Isa::Doubles* parts) {
#pragma GCC unroll 8
    for (int i = Parts - 1; i > 0; --i)
      parts[i - std::bit_floor(static_cast<unsigned>(i))] += parts[i];
    auto last = parts[0];
#pragma GCC unroll 8
    for (int i = lanes / 2 - 1; i > 0; --i)
      last[i - std::bit_floor(static_cast<unsigned>(i))] += last[i];
    return last[0];
  }

  static DirectSums direct(const std::byte* row, Element element, int width, const float* query,
                           Metric metric) {
    return visit(element, [&]<class T>(T) {
      return metric == Metric::l2 ? direct_as<T, true>(row, width, query)
                                  : direct_as<T, false>(row, width, query);
    });
  }

  /// No sum can overflow: a squared difference is below 2^18, and a row has at most 2^14 columns.
  template <class T, bool Differences>
  HALFNN_TARGET static DirectSums whole_sums(const std::byte* row, int width,
                                             const std::int16_t* query) {
    const T* values = reinterpret_cast<const T*>(row);
    std::conditional_t<Differences, std::uint32_t, std::int32_t> cross = 0;
    std::int32_t squares = 0;
    for (int d = 0; d < width; ++d) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): these bytes are signed numbers.
      const auto x = static_cast<std::int16_t>(values[d]);
      const auto difference = static_cast<std::int16_t>(query[d] - x);
      cross += Differences ? difference * difference : query[d] * x;
      if (!Differences) squares += x * x;
    }
    return {static_cast<double>(cross), static_cast<double>(squares)};
  }

  static DirectSums direct_bytes(const std::byte* row, Element element, int width,
                                 const std::int16_t* query, Metric metric) {
    const auto sums_of = [&]<class T>(T) {
      return metric == Metric::l2 ? whole_sums<T, true>(row, width, query)
                                  : whole_sums<T, false>(row, width, query);
    };
    return is_unsigned(element) ? sums_of(std::uint8_t{}) : sums_of(std::int8_t{});
  }

  HALFNN_TARGET static int nearest_word(const float* residual, const float* columns, int count) {
    constexpr int together = 4;
    Floats lowest = Floats{} + INFINITY;
    Floats firsts{};  // For each lane, the first word of the vector that held its lowest.
    for (int first = 0; first < Codebook::words; first += together * lanes) {
      Floats sums[together]{};
      for (int d = 0; d < count; ++d) {
#pragma GCC unroll 4
        for (int i = 0; i < together; ++i) {
          const Floats difference =
              residual[d] - load<Floats>(columns + d * Codebook::words + first + i * lanes);
          sums[i] = Isa::fused(difference, difference, sums[i]);
        }
      }
#pragma GCC unroll 4
      for (int i = 0; i < together; ++i) {
        firsts = sums[i] < lowest ? Floats{} + static_cast<float>(first + i * lanes) : firsts;
        lowest = sums[i] < lowest ? sums[i] : lowest;
      }
    }
    // Sums are not negative, so their bits are in their order.
    std::uint64_t best = ~std::uint64_t{0};
    for (int lane = 0; lane < lanes; ++lane) {
      const float sum = lowest[lane];
      best = std::min(best, probe_key(std::bit_cast<std::uint32_t>(sum),
                                      static_cast<int>(firsts[lane]) + lane));
    }
    return list_of(best);
  }

  /// A product adds one word of a row, times a word of each lane's query, to the lanes' sums.
  struct FloatProduct {
    using Sums = Floats;
    HALFNN_TARGET static Sums start(const std::int32_t* /*starts*/) { return Floats{}; }
    HALFNN_TARGET static Sums add(Sums sums, const std::uint32_t* row,
                                  const std::uint32_t* queries) {
      return sums + load<float>(row) * load<Floats>(queries);
    }
    HALFNN_TARGET static Floats finish(Sums sums) { return sums; }
  };

  template <class Product, int Vectors>
  HALFNN_TARGET static int estimate_vectors(const Tile& tile, const Panel& panel, Passer* passers) {
    constexpr int together = row_block * Vectors;
    const std::int64_t row_words = tile.row_words;
    int passed = 0;
    for (int first = 0; first < tile.count; first += row_block) {
      typename Product::Sums sums[together];
#pragma GCC unroll 12
      for (int i = 0; i < together; ++i)
        sums[i] = Product::start(panel.starts + i % Vectors * lanes);
      const std::uint32_t* rows = tile.words + first * row_words;
      const std::uint32_t* queries = panel.words;
      for (std::int64_t word = 0; word < row_words; ++word, queries += Vectors * lanes) {
#pragma GCC unroll 12
        for (int i = 0; i < together; ++i) {
          sums[i] = Product::add(sums[i], rows + i / Vectors * row_words + word,
                                 queries + i % Vectors * lanes);
        }
      }
#pragma GCC unroll 12
      for (int i = 0; i < together; ++i) {
        const int row = first + i / Vectors;
        const Floats scores = Product::finish(sums[i]) * tile.multipliers[row] + tile.biases[row];
        unsigned mask = Isa::not_less(scores, load<Floats>(panel.least + i % Vectors * lanes));
        for (; mask != 0; mask &= mask - 1) {
          const int lane = std::countr_zero(mask);
          passers[passed++] = {scores[lane], static_cast<std::uint16_t>(row),
                               static_cast<std::uint16_t>(i % Vectors * lanes + lane)};
        }
      }
    }
    return passed;
  }

  template <class Product>
  static int estimate(const Tile& tile, const Panel& panel, Passer* passers) {
    return panel.lanes == lanes ? estimate_vectors<Product, 1>(tile, panel, passers)
                                : estimate_vectors<Product, 2>(tile, panel, passers);
  }

  static constexpr InnerLoops table(const char* name, const FewLoops* few) {
    return {name,
            lanes,
            score_centroids,
            to_frame,
            direct,
            direct_bytes,
            nearest_word,
            LoopsOverCentroids<Isa>::template table<FloatProduct>(),
            LoopsOverBits<Isa>::table(),
            few,
            estimate<FloatProduct>};
  }
};

}  // namespace halfnn::kernels::cpu
