// The inner loops for AVX2. They multiply only floats, since an exact product of bytes is no faster
// in AVX2.
#ifdef __x86_64__
#include <immintrin.h>

#define HALFNN_TARGET [[gnu::target("avx2,fma")]]
#include "cpu/loops.hpp"

namespace halfnn::kernels::cpu {
namespace {

struct Avx2 {
  using Floats [[gnu::vector_size(32)]] = float;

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
