// The scans that multiply halves.
#include "cuda/scan/kernel.cuh"

namespace halfnn::kernels::gpu {

void scan_halves(const Comparison& comparison, Pass pass, const ScanTarget& target,
                 int multiprocessors, Chain chain) {
  visit(comparison.lists.decoded_element(), [&]<class T>(T) {
    scan_with<HalfProduct<T>>(comparison, pass, target, multiprocessors, chain);
  });
}

}  // namespace halfnn::kernels::gpu
