// Turns the candidates of a scan that gave estimates into hits, by direct computation.
//
// The bound came from a sample, so most candidates are far from the k nearest. Their own scores
// give a tighter one, and few more than k rows are then read. A query near many copies of one row
// must read them all, so the queries of a block share that work evenly among its threads.
#pragma once

#include "cuda/device/direct.cuh"
#include "cuda/device/hit.hpp"
#include "cuda/device/scores.cuh"

namespace halfnn::kernels::gpu {

inline constexpr int teams_per_warp = warp_size / lanes_per_row;

/// Moves to the front those of a query's candidates that may be among the k nearest, and returns
/// their number. The whole warp must call this.
__device__ inline int keep_contenders(Hit* hits, int count, int k, float margin) {
  const auto for_each_worst = cached_keys(
      count, [&](int i) { return Order<float>::cost(bits_as<Candidate>(hits[i]).worst); });
  const float least =
      Order<float>::least_for(count > k ? warp_kth(for_each_worst, k) : ~0U, margin);
  int kept = 0;
  for (int i = lane_id(); i - lane_id() < count; i += warp_size) {
    const Hit own = hits[min(i, count - 1)];
    const bool keeps = i < count && bits_as<Candidate>(own).best >= least;
    const unsigned keeping = __ballot_sync(all_lanes, keeps);
    __syncwarp();
    if (keeps) hits[kept + lanes_before(keeping)] = own;
    kept += __popc(keeping);
  }
  return kept;
}

/// Overwrites a candidate with its hit. The whole warp must call this, and a team that has no
/// candidate passes null.
__device__ inline void rescore_candidate(const Comparison& comparison, std::int64_t query,
                                         Hit* place) {
  const Lists& lists = comparison.lists;
  const Candidate own = place == nullptr ? Candidate{.row = -1} : bits_as<Candidate>(*place);
  const List& list = lists.table[own.list];
  const StoredRow row = StoredRow::at(lists, list, own.row);
  for (int byte = part_of_row() * line_bytes; place != nullptr && byte < lists.padded_bytes();
       byte += lanes_per_row * line_bytes) {
    prefetch_line(row.data + byte);
  }
  const std::int64_t id = place == nullptr ? -1 : comparison.id_of(list.ids, own.list, own.row);
  const std::uint32_t key = direct_key(comparison, query, row);
  __syncwarp();
  if (place != nullptr && part_of_row() == 0) *place = {static_cast<std::uint32_t>(query), key, id};
}

/// Rescores the candidates of the block's queries, of which each warp has one, and returns the new
/// count of survivors of this warp's. The whole block must call this.
template <int Warps>
__device__ int rescore_queries(const Comparison& comparison, int k, const Survivors& survivors) {
  __shared__ int contenders[Warps];
  const std::int64_t first = std::int64_t{blockIdx.x} * Warps;
  const std::int64_t query = first + warp_id();
  int count = query < comparison.queries.count ? survivors.counts[query] : 0;
  const bool fits = count <= survivors.capacity;
  if (fits && count > 0) {
    count = keep_contenders(survivors.hits + query * survivors.capacity, count, k,
                            comparison.margins.of(comparison.facts[query]));
    if (lane_id() == 0) survivors.counts[query] = count;
  }
  if (lane_id() == 0) contenders[warp_id()] = fits ? count : 0;
  __syncthreads();

  // The teams take the block's contenders in turn. A team's is number `at` of query `owner`.
  int owner = 0;
  for (int at = threadIdx.x / lanes_per_row;; at += Warps * teams_per_warp) {
    while (owner < Warps && at >= contenders[owner]) at -= contenders[owner++];
    const bool has_one = owner < Warps;
    if (!__any_sync(all_lanes, has_one)) break;
    rescore_candidate(
        comparison, has_one ? first + owner : first,
        has_one ? survivors.hits + (first + owner) * survivors.capacity + at : nullptr);
  }
  __syncthreads();
  return count;
}

}  // namespace halfnn::kernels::gpu
