// Turns the groups of the bound pass into one bound per query.
//
// The groups are disjoint, so k of them at or under a cost are k different rows at or under it.
#include "launch.hpp"
#include "runtime.hpp"
#include "traits.cuh"
#include "warp.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int warps = 4;

/// One warp per query.
template <class T>
__global__ void bound_kernel(Rows queries, Groups groups, int k, Survivors survivors) {
  const std::int64_t query = thread_in_grid() / warp_size;
  if (query >= queries.count) return;

  unsigned norm = 0;
  for (int c = lane_id(); c < padded_dim(queries.dim) / chunk_elements; c += warp_size) {
    norm = Traits<T>::add_squares(norm, chunks_of<T>(queries.row(query))[c]);
  }

  const auto* costs = reinterpret_cast<const uint2*>(groups.costs + query * groups.per_query);
  const auto for_each_cost = [&](auto&& take) {
    for (int i = lane_id(); i < groups.per_query / 2; i += warp_size) {
      const uint2 two = costs[i];
      take(two.x);
      take(two.y);
    }
  };
  const auto threshold = warp_threshold<std::uint32_t>(for_each_cost, k, k);
  std::uint32_t kth = 0;
  for_each_cost([&](std::uint32_t cost) { kth = cost <= threshold ? max(kth, cost) : kth; });
  kth = lanes_max(kth);
  norm = __reduce_add_sync(all_lanes, norm);

  if (lane_id() == 0) {
    // With fewer than k groups filled, the k-th is an empty one.
    survivors.bounds[query] = {min(kth, Bound::none), static_cast<std::int32_t>(norm)};
    survivors.counts[query] = 0;
  }
}

}  // namespace

void set_bounds(Rows queries, Groups groups, int k, Survivors survivors, cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>(ceil_div(queries.count, warps));
  bound_kernel<std::uint8_t>
      <<<blocks, warps * warp_size, 0, stream>>>(queries, groups, k, survivors);
  check_launch("setting bounds");
}

}  // namespace halfnn::kernels::gpu
