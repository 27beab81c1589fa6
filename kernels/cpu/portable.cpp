// The inner loops for any processor.
#include "cpu/loops.hpp"

namespace halfnn::kernels::cpu {
namespace {

struct Portable {
  using Floats [[gnu::vector_size(16)]] = float;

  /// Computes a * b + c with one rounding, as the GPU's scorer does.
  static Floats fused(Floats a, Floats b, Floats c) {
    for (int i = 0; i < 4; ++i) c[i] = std::fma(a[i], b[i], c[i]);
    return c;
  }

  /// A bit for each lane where `a < b` does not hold.
  static unsigned not_less(Floats a, Floats b) {
    const auto less = a < b;
    return ~((less[0] & 1) | (less[1] & 2) | (less[2] & 4) | (less[3] & 8)) & 15;
  }
};

}  // namespace

const InnerLoops& portable_loops() {
  static constexpr InnerLoops loops = Loops<Portable>::table("portable");
  return loops;
}

}  // namespace halfnn::kernels::cpu
