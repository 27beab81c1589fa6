// What the kernels that make and use a choice of lists must compute alike.
#pragma once

#include "cuda/device/warp.cuh"
#include "cuda/shortlist/shortlist.hpp"

namespace halfnn::kernels::gpu {

__device__ inline float score_bias(const CentroidTable& table, int centroid) {
  return table.rows.squares[centroid] + (table.biases == nullptr ? 0 : table.biases[centroid]);
}

/// Estimates a centroid's score, less the query's squared length.
__device__ inline float rough_score(float product, float bias) { return fmaf(-2, product, bias); }

/// Numbers the tiles of a query's lists in turn. It writes the number of each list's first tile,
/// and then the total. Null `lists` stand for all of them. The whole warp must call this.
__device__ inline void number_tiles(const ProbedLists& sized, const std::int32_t* lists, int probes,
                                    int* first_tiles) {
  int total = 0;
  if (lane_id() == 0) first_tiles[0] = 0;
  for (int i = lane_id(); i - lane_id() < probes; i += warp_size) {
    int sum = i < probes ? ceil_div(sized.entries_in(lists == nullptr ? i : lists[i]), tile_rows) : 0;
#pragma unroll
    for (int offset = 1; offset < warp_size; offset *= 2) {
      const int before = __shfl_up_sync(all_lanes, sum, offset);
      if (lane_id() >= offset) sum += before;
    }
    if (i < probes) first_tiles[i + 1] = total + sum;
    total += __shfl_sync(all_lanes, sum, warp_size - 1);
  }
}

}  // namespace halfnn::kernels::gpu
