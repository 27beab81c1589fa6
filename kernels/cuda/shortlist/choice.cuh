// What the kernels that make and use a choice of lists must compute alike.
#pragma once

#include "cuda/device/warp.cuh"
#include "cuda/shortlist/shortlist.hpp"

namespace halfnn::kernels::gpu {

/// Returns the value from which the scorer starts a centroid's score.
__device__ inline float start_of(const CentroidTable& table, int centroid) {
  return table.biases == nullptr ? 0 : table.biases[centroid];
}

/// Estimates four scores, less the query's squared length. A centroid's bias is its own squared
/// length plus its start.
__device__ inline float4 rough_scores(float4 products, float4 biases) {
  return {fmaf(-2, products.x, biases.x), fmaf(-2, products.y, biases.y),
          fmaf(-2, products.z, biases.z), fmaf(-2, products.w, biases.w)};
}

/// Numbers the tiles of a query's lists in turn. It writes the number of each list's first tile,
/// and then the total. The whole warp must call this.
template <class ListAt>
__device__ void number_tiles(const ProbedLists& sized, int probes, const ListAt& list_at,
                             int* first_tiles) {
  int total = 0;
  if (lane_id() == 0) first_tiles[0] = 0;
  for (int i = lane_id(); i - lane_id() < probes; i += warp_size) {
    const int sum = running_sum(i < probes ? sized.tiles_in(list_at(i)) : 0);
    if (i < probes) first_tiles[i + 1] = total + sum;
    total += __shfl_sync(all_lanes, sum, warp_size - 1);
  }
}

}  // namespace halfnn::kernels::gpu
