// The scans that multiply bytes.
#include "cuda/scan/kernel.cuh"

namespace halfnn::kernels::gpu {

void scan_bytes(const Comparison& comparison, Pass pass, const ScanTarget& target,
                int multiprocessors, Chain chain) {
  visit(comparison.lists.decoded_element(), [&]<class T>(T) {
    if constexpr (kernels::Traits<T>::integral) {
      const auto scan =
          comparison.exact() ? scan_with<ExactProduct<T>> : scan_with<CosineProduct<T>>;
      scan(comparison, pass, target, multiprocessors, chain);
    }
  });
}

}  // namespace halfnn::kernels::gpu
