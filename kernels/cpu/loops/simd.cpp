#include "cpu/loops/simd.hpp"

#include <sys/auxv.h>

namespace halfnn::kernels {

bool can_run(Simd simd) {
#ifdef __x86_64__
  if (simd == Simd::avx2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (simd == Simd::avx512) {
    return __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512vl");
  }
#elif defined(__aarch64__)
  if (simd == Simd::neon) return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return simd == Simd::portable;
}

Simd best_simd() {
  for (const Simd simd : {Simd::avx512, Simd::avx2, Simd::neon}) {
    if (can_run(simd)) return simd;
  }
  return Simd::portable;
}

const cpu::InnerLoops& cpu::loops_for([[maybe_unused]] Simd simd) {
#ifdef __x86_64__
  if (simd == Simd::avx512) return avx512_loops();
  if (simd == Simd::avx2) return avx2_loops();
#elif defined(__aarch64__)
  if (simd == Simd::neon) return neon_loops();
#endif
  return portable_loops();
}

}  // namespace halfnn::kernels
