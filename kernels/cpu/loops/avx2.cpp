// The inner loops for AVX2. They multiply only floats, since an exact product of bytes is no faster
// in AVX2. Every processor that has AVX2 also has F16C.
#ifdef __x86_64__
#include <immintrin.h>

#define HALFNN_TARGET [[gnu::target("avx2,fma,f16c")]]
#include "cpu/loops/rows.hpp"

namespace halfnn::kernels::cpu {
namespace {

struct Avx2 {
  using Floats [[gnu::vector_size(32)]] = float;
  using Doubles [[gnu::vector_size(32)]] = double;

  HALFNN_TARGET static Floats widen(const std::uint8_t* values) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(values)));
  }
  HALFNN_TARGET static Floats widen(const std::int8_t* values) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(values)));
  }
  HALFNN_TARGET static Floats widen(const Half* values) {
    return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(values)));
  }
  HALFNN_TARGET static Doubles half_in_doubles(Floats values, int half) {
    return _mm256_cvtps_pd(half == 0 ? _mm256_castps256_ps128(values)
                                     : _mm256_extractf128_ps(values, 1));
  }
  HALFNN_TARGET static Floats fused(Floats a, Floats b, Floats c) {
    return _mm256_fmadd_ps(a, b, c);
  }
  HALFNN_TARGET static unsigned not_less(Floats a, Floats b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NLT_UQ));
  }
};

}  // namespace

const InnerLoops& avx2_loops() {
  static constexpr InnerLoops loops = Loops<Avx2>::table("avx2");
  return loops;
}

}  // namespace halfnn::kernels::cpu
#endif
