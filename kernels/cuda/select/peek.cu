// Shows the host a few of the distances that a search has written on the GPU.
#include "cuda/runtime/chain.cuh"
#include "cuda/select/selection.hpp"

namespace halfnn::kernels::gpu {
namespace {

__global__ void peek_kernel(const float* distances, const std::int64_t* places, int count,
                            float* to) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  // The places lie in host memory, so they are fetched while the previous kernel still runs.
  const std::int64_t place = i < count ? places[i] : 0;
  take_turn();
  if (i < count) to[i] = distances[place];
}

}  // namespace

void peek(const float* distances, const std::int64_t* places, int count, float* to, Chain chain) {
  constexpr int threads = 256;
  launch_in(chain, "reading distances", peek_kernel, {ceil_div(count, threads), threads}, distances,
            places, count, to);
}

}  // namespace halfnn::kernels::gpu
