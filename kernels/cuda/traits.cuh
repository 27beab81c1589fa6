// All that differs by element type.
#pragma once

#include <climits>
#include <cstdint>

#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

template <class T>
struct Traits;

/// The scan's score is dot - floor(row norm / 2), so higher is nearer, and
/// squared distance = query norm + (row norm & 1) - 2 * score. A row that scores one less than
/// another is therefore strictly farther, and a bound on the score loses no tie.
template <>
struct Traits<std::uint8_t> {
  using Chunk = uint4;
  using Score = int;

  /// What an absent row scores.
  static constexpr Score no_score = INT_MIN;
  /// More than any row scores.
  static constexpr Score unreachable = INT_MAX;

  __device__ static float element(const Chunk& chunk, int i) {
    const unsigned word = i < 4 ? chunk.x : i < 8 ? chunk.y : i < 12 ? chunk.z : chunk.w;
    return static_cast<float>((word >> (8 * (i % 4))) & 0xffU);
  }

  __device__ static unsigned add_squares(unsigned sum, const Chunk& chunk) {
    sum = __dp4a(chunk.y, chunk.y, __dp4a(chunk.x, chunk.x, sum));
    return __dp4a(chunk.w, chunk.w, __dp4a(chunk.z, chunk.z, sum));
  }

  /// As a query against a u8 row.
  using Distance = unsigned;
  __device__ static Distance add_squared_differences(Distance sum, const Chunk& query,
                                                     const uint4& row) {
    return add_squares(sum, {__vabsdiffu4(query.x, row.x), __vabsdiffu4(query.y, row.y),
                             __vabsdiffu4(query.z, row.z), __vabsdiffu4(query.w, row.w)});
  }
  __device__ static std::uint32_t bits(Distance distance) { return distance; }

  __device__ static Score bias(int row_norm) { return -(row_norm >> 1); }

  __device__ static std::uint32_t distance(int query_norm, int row_norm, Score score) {
    return static_cast<unsigned>(query_norm + (row_norm & 1)) - 2U * static_cast<unsigned>(score);
  }

  /// A cost orders rows as their scores do, but unsigned and with lower nearer. An absent row costs
  /// all ones.
  __device__ static std::uint32_t cost(Score score) {
    return static_cast<unsigned>(score) ^ 0x7fffffffU;
  }
  __device__ static Score score(std::uint32_t cost) { return static_cast<int>(cost ^ 0x7fffffffU); }

  /// out = start + (16 rows x 32 bytes) * (32 bytes x 8 queries), in the fragments of `mma.sync`.
  __device__ static void multiply(Score (&out)[4], const uint4& rows, unsigned query_low,
                                  unsigned query_high, const Score (&start)[4]) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13};"
        : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
        : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(query_low), "r"(query_high),
          "r"(start[0]), "r"(start[1]), "r"(start[2]), "r"(start[3]));
  }
};

template <>
struct Traits<float> {
  struct alignas(16) Chunk {
    float values[chunk_elements];
  };

  __device__ static float element(const Chunk& chunk, int i) { return chunk.values[i]; }

  using Distance = float;
  __device__ static Distance add_squared_differences(Distance sum, const Chunk& query,
                                                     const uint4& row) {
    float part = 0;
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) {
      const float difference = query.values[i] - Traits<std::uint8_t>::element(row, i);
      part = fmaf(difference, difference, part);
    }
    return sum + part;
  }
  __device__ static std::uint32_t bits(Distance distance) { return __float_as_uint(distance); }
};

template <class T>
__device__ inline const typename Traits<T>::Chunk* chunks_of(const std::byte* row) {
  return reinterpret_cast<const typename Traits<T>::Chunk*>(row);
}

}  // namespace halfnn::kernels::gpu
