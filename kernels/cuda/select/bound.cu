// Turns the groups of the bound pass into one bound per query.
//
// The groups are disjoint, so k of them at or under a cost are k different rows at or under it.
#include "cuda/device/scores.cuh"
#include "cuda/device/warp.cuh"
#include "cuda/runtime/chain.cuh"
#include "cuda/select/selection.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int warps = 4;

/// Sets each query's bound from its k-th best group, with one warp for each query.
__global__ void bound_kernel(const __grid_constant__ Comparison comparison, Groups groups, int k,
                             Survivors survivors) {
  take_turn();
  const std::int64_t query = thread_in_grid() / warp_size;
  if (query >= comparison.queries.count) return;
  const QueryFacts facts = comparison.facts[query];

  const auto* costs = reinterpret_cast<const uint2*>(groups.costs + query * groups.per_query);
  const uint2 first = costs[lane_id()];
  const auto for_each_cost = [&](auto&& take) {
    take(first.x);
    take(first.y);
#pragma unroll 4
    for (int i = warp_size + lane_id(); i < groups.per_query / 2; i += warp_size) {
      const uint2 two = costs[i];
      take(two.x);
      take(two.y);
    }
  };
  // With fewer than k groups filled, the k-th is an empty one.
  const std::uint32_t kth = warp_kth(for_each_cost, k);
  if (lane_id() != 0) return;

  if (comparison.exact()) {
    survivors.bounds[query] = {static_cast<std::uint32_t>(Order<int>::least_for(kth)),
                               static_cast<std::int32_t>(facts.squares)};
    survivors.counts[query] = 0;
    return;
  }
  const float margin = comparison.margins.of(facts);
  const bool stray = isinf(margin);
  const float least = stray ? Order<float>::unreachable : Order<float>::least_for(kth, margin);
  survivors.bounds[query] = {__float_as_uint(least), 0};
  survivors.counts[query] = stray ? survivors.capacity + 1 : 0;
}

/// Tightens each query's bound from its k-th best survivor, since any k rows bound the answer. Each
/// warp takes one query.
__global__ void tighten_kernel(const __grid_constant__ Comparison comparison, int k,
                               Survivors survivors, bool restarts) {
  take_turn();
  const std::int64_t query = thread_in_grid() / warp_size;
  if (query >= comparison.queries.count) return;
  const bool exact = comparison.exact();
  const float margin = exact ? 0 : comparison.margins.of(comparison.facts[query]);
  if (isinf(margin)) return;
  const int count = survivors.counts[query];
  __syncwarp();
  if (restarts && lane_id() == 0) survivors.counts[query] = 0;
  const int held = min(count, survivors.capacity);
  if (held < k || (restarts && count == held)) return;

  const Hit* hits = survivors.hits + query * survivors.capacity;
  const auto for_each_cost = [&](auto&& take) {
    for (int i = lane_id(); i < held; i += warp_size) {
      take(exact ? hits[i].key : Order<float>::cost(bits_as<Candidate>(hits[i]).worst));
    }
  };
  const std::uint32_t kth = warp_kth(for_each_cost, k);
  if (lane_id() != 0) return;
  Bound& bound = survivors.bounds[query];
  if (exact) {
    bound.least =
        max(static_cast<int>(bound.least), least_score(comparison.ranking.metric, bound.norm, kth));
  } else {
    bound.least =
        __float_as_uint(fmaxf(__uint_as_float(bound.least), Order<float>::least_for(kth, margin)));
  }
}

Grid grid_for(const Comparison& comparison) {
  return {ceil_div(comparison.queries.count, warps), warps * warp_size};
}

}  // namespace

void tighten_bounds(const Comparison& comparison, int k, Survivors survivors, bool restarts,
                    Chain chain) {
  launch_in(chain, "tightening bounds", tighten_kernel, grid_for(comparison), comparison, k,
            survivors, restarts);
}

void set_bounds(const Comparison& comparison, Groups groups, int k, Survivors survivors,
                Chain chain) {
  launch_in(chain, "setting bounds", bound_kernel, grid_for(comparison), comparison, groups, k,
            survivors);
}

}  // namespace halfnn::kernels::gpu
