// The GPU's part of the element traits: how each type is loaded, widened and multiplied.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>

#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// Elements are loaded as `Word`s, and `pair(words, i)` widens elements 2i and 2i + 1.
///
/// `multiply` is `sums += (16 rows x 32 bytes) * (32 bytes x 8 queries)`, in the fragments of
/// `mma.sync`.
template <class T>
struct Traits;

#define HALFNN_MMA(shape_and_types, sum)                                 \
  asm("mma.sync.aligned." shape_and_types                                \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : sum(sums[0]), sum(sums[1]), sum(sums[2]), sum(sums[3])           \
      : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(queries.x), "r"(queries.y))

template <class T>
struct ByteWords : kernels::Traits<T> {
  using Scalar = T;
  using Word = std::uint32_t;

  __device__ static float scalar(T value) { return value; }
  __device__ static float2 pair(const Word* words, int i) {
    const Word two = words[i / 2] >> (16 * (i % 2));
    return {scalar(static_cast<T>(two)), scalar(static_cast<T>(two >> 8))};
  }
};

template <>
struct Traits<std::uint8_t> : ByteWords<std::uint8_t> {
  __device__ static void multiply(int (&sums)[4], uint4 rows, uint2 queries) {
    HALFNN_MMA("m16n8k32.row.col.s32.u8.u8.s32", "+r");
  }
};

template <>
struct Traits<std::int8_t> : ByteWords<std::int8_t> {
  __device__ static void multiply(int (&sums)[4], uint4 rows, uint2 queries) {
    HALFNN_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
  }
};

template <>
struct Traits<Half> {
  using Scalar = __half;
  using Word = __half2;

  __device__ static float scalar(__half value) { return __half2float(value); }
  __device__ static float2 pair(const Word* words, int i) { return __half22float2(words[i]); }

  /// Rounds two floats to halves, packed as `multiply` takes them. Values beyond half's range
  /// saturate, and so stay finite.
  __device__ static std::uint32_t operand(float2 values) {
    std::uint32_t packed;
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0
    // This toolkit has no saturating conversion.
    const auto clamped = [](float value) {
      return fminf(fmaxf(value, -largest_half), largest_half);
    };
    asm("cvt.rn.f16x2.f32 %0, %1, %2;"
        : "=r"(packed)
        : "f"(clamped(values.y)), "f"(clamped(values.x)));
#else
    asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(values.y), "f"(values.x));
#endif
    return packed;
  }

  __device__ static void multiply(float (&sums)[4], uint4 rows, uint2 queries) {
    HALFNN_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
  }
};

template <>
struct Traits<float> {
  using Scalar = float;
  using Word = float;

  __device__ static float scalar(float value) { return value; }
  __device__ static float2 pair(const Word* words, int i) {
    return {words[2 * i], words[2 * i + 1]};
  }
};

/// There is no `multiply`, because bfloat16 is framed and rounded to half as float is. Framing
/// gives a value more significant bits than a bfloat16 has.
template <>
struct Traits<BFloat16> {
  using Scalar = __nv_bfloat16;
  using Word = std::uint32_t;

  __device__ static float scalar(__nv_bfloat16 value) { return __bfloat162float(value); }
  __device__ static float2 pair(const Word* words, int i) {
    return {__uint_as_float(words[i] << 16U), __uint_as_float(words[i] & 0xffff0000U)};
  }
};

/// Adds the number of bits that each of 16 rows and each of 8 queries have in common, among 256.
__device__ inline void count_common_bits(int (&sums)[4], uint4 rows, uint2 queries) {
  HALFNN_MMA("m16n8k256.row.col.s32.b1.b1.s32.and.popc", "+r");
}

/// Does the same among 128 bits.
__device__ inline void count_common_bits(int (&sums)[4], uint2 rows, std::uint32_t queries) {
  asm("mma.sync.aligned.m16n8k128.row.col.s32.b1.b1.s32.and.popc"
      " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(rows.x), "r"(rows.y), "r"(queries));
}

#undef HALFNN_MMA

/// `Count` consecutive elements of a padded row, loaded as few wide words.
template <class T, int Count>
struct Pack {
  static constexpr int bytes = Count * sizeof(T);
  using Word = typename Traits<T>::Word;
  using Wide = std::conditional_t<bytes % sizeof(uint4) == 0, uint4, uint2>;

  Wide wides[bytes / sizeof(Wide)];

  /// Loads from global memory through the read-only cache. `first` is a multiple of `Count`.
  __device__ static Pack load(const std::byte* row, int first) {
    Pack pack;
    const auto* from = reinterpret_cast<const Wide*>(row + first * sizeof(T));
#pragma unroll
    for (int i = 0; i < bytes / sizeof(Wide); ++i) pack.wides[i] = __ldg(from + i);
    return pack;
  }

  /// Loads with ordinary reads, which work in any memory space. `first` is a multiple of `Count`.
  __device__ static Pack read(const std::byte* row, int first) {
    return *reinterpret_cast<const Pack*>(row + first * sizeof(T));
  }

  __device__ float2 pair(int i) const {
    Word words[bytes / sizeof(Word)];
    memcpy(words, wides, bytes);
    return Traits<T>::pair(words, i);
  }
};

/// The same pair of columns of four consecutive centroids in a CentroidTable.
struct alignas(16) FourCentroids {
  __half2 pairs[4];
};

__device__ inline float2 to_frame(float2 pair, float multiplier, float2 offset) {
  return {fmaf(pair.x, multiplier, offset.x), fmaf(pair.y, multiplier, offset.y)};
}

}  // namespace halfnn::kernels::gpu
