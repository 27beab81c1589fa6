#include "simd.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/half.hpp"

namespace halfnn::kernels {
namespace cpu {
namespace {

// The loops are plain C++ shaped for the vectoriser. Inlining them into a function with a `target`
// attribute compiles them for that instruction set.

template <int Lanes>
[[gnu::always_inline]] inline void widen_centroids(const CentroidTable& table, int first,
                                                   float* columns) {
  const auto* halves = static_cast<const std::uint16_t*>(table.pairs);
  for (std::int64_t pair = 0; pair < padded_dim(table.dim) / 2; ++pair) {
    const std::uint16_t* packed = halves + 2 * (pair * table.pitch() + first);
    for (std::int64_t c = 0; c < Lanes; ++c) {
      columns[2 * pair * Lanes + c] = from_half_bits(packed[2 * c]);
      columns[(2 * pair + 1) * Lanes + c] = from_half_bits(packed[2 * c + 1]);
    }
  }
}

template <int Lanes>
[[gnu::always_inline]] inline void score_centroids(const float* queries, int count,
                                                   const CentroidTable& table, float* scores) {
  const std::int64_t width = padded_dim(table.dim);
  std::vector<float> columns(width * Lanes);
  for (int first = 0; first < table.count; first += Lanes) {
    widen_centroids<Lanes>(table, first, columns.data());
    for (std::int64_t block = 0; block < count; block += query_block) {
      std::array<std::array<float, Lanes>, query_block> sums{};
      for (std::int64_t d = 0; d < width; ++d) {
#pragma GCC unroll 4
        for (int q = 0; q < query_block; ++q) {
          const float x = queries[(block + q) * width + d];
#pragma omp simd
          for (int c = 0; c < Lanes; ++c) {
            const float difference = x - columns[d * Lanes + c];
            sums[q][c] = std::fma(difference, difference, sums[q][c]);
          }
        }
      }
      for (int q = 0; q < query_block; ++q) {
        std::copy(sums[q].begin(), sums[q].end(), scores + (block + q) * table.pitch() + first);
      }
    }
  }
}

[[gnu::always_inline]] inline void u8_distances(const std::uint8_t* query, const std::uint8_t* rows,
                                                int count, int width, std::uint32_t* distances) {
  for (int r = 0; r < count; ++r, rows += width) {
    std::int32_t sum = 0;
    for (int d = 0; d < width; ++d) {
      const auto difference = static_cast<std::int16_t>(query[d] - rows[d]);
      sum += difference * difference;
    }
    distances[r] = sum;
  }
}

[[gnu::always_inline]] inline void f32_distances(const float* query, const std::uint8_t* rows,
                                                 int count, int width, float* distances) {
  for (int r = 0; r < count; ++r, rows += width) {
    std::array<float, chunk_elements> sums{};
    for (int chunk = 0; chunk < width; chunk += chunk_elements) {
#pragma omp simd
      for (int i = 0; i < chunk_elements; ++i) {
        const float difference = query[chunk + i] - static_cast<float>(rows[chunk + i]);
        sums[i] += difference * difference;
      }
    }
    distances[r] = std::accumulate(sums.begin(), sums.end(), 0.0F);
  }
}

template <auto Loop, class... Arguments>
void for_portable(Arguments... arguments) {
  Loop(arguments...);
}

constexpr InnerLoops portable{"portable", for_portable<score_centroids<8>>,
                              for_portable<u8_distances>, for_portable<f32_distances>};

#ifdef __x86_64__
template <auto Loop, class... Arguments>
[[gnu::target("avx2,fma")]] void for_avx2(Arguments... arguments) {
  Loop(arguments...);
}

template <auto Loop, class... Arguments>
[[gnu::target("avx512f,avx512bw,avx512vl,fma")]] void for_avx512(Arguments... arguments) {
  Loop(arguments...);
}

constexpr InnerLoops avx2{"avx2", for_avx2<score_centroids<16>>, for_avx2<u8_distances>,
                          for_avx2<f32_distances>};
constexpr InnerLoops avx512{"avx512", for_avx512<score_centroids<64>>, for_avx512<u8_distances>,
                            for_avx512<f32_distances>};
#endif

}  // namespace

const InnerLoops& inner_loops([[maybe_unused]] Simd simd) {
#ifdef __x86_64__
  if (simd == Simd::avx512) return avx512;
  if (simd == Simd::avx2) return avx2;
#endif
  return portable;
}

}  // namespace cpu

Simd best_simd() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) return Simd::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Simd::avx2;
#endif
  return Simd::portable;
}

}  // namespace halfnn::kernels
