// Turns the candidates of a scan that gave estimates into hits, by direct computation.
//
// The bound came from a sample, so most candidates are far from the k nearest. Their own scores
// give a tighter one, and few more than k rows are then read.
#pragma once

#include "cuda/device/direct.cuh"
#include "cuda/device/hit.hpp"
#include "cuda/device/scores.cuh"

namespace halfnn::kernels::gpu {

inline constexpr int teams_per_warp = warp_size / lanes_per_row;

/// The rows that one warp is about to read.
struct RowQueue {
  const std::byte* rows[2 * warp_size];
  std::int64_t ids[2 * warp_size];
  int numbers[2 * warp_size];
};

/// Rescores one query's candidates, and returns its new count of survivors. The whole warp must
/// call this. It works in place: the hits overwrite candidates that have already been read.
__device__ inline int rescore_query(const Comparison& comparison, std::int64_t query, int k,
                                    const Survivors& survivors, RowQueue& queue) {
  const int count = survivors.counts[query];
  if (count > survivors.capacity) return count;
  Hit* hits = survivors.hits + query * survivors.capacity;
  const auto candidate = [&](int i) { return bits_as<Candidate>(hits[i]); };

  const auto for_each_worst =
      cached_keys(count, [&](int i) { return Order<float>::cost(candidate(i).worst); });
  const float least = Order<float>::least_for(count > k ? warp_kth(for_each_worst, k) : ~0U,
                                              comparison.margins.of(comparison.facts[query]));

  int done = 0;
  int queued = 0;
  for (int first = 0; first < count; first += warp_size) {
    const bool present = first + lane_id() < count;
    const Candidate own = candidate(present ? first + lane_id() : first);
    const bool kept = present && own.best >= least;
    const unsigned keeping = __ballot_sync(all_lanes, kept);
    if (kept) {
      const List& list = comparison.lists.table[own.list];
      queue.rows[queued + lanes_before(keeping)] = list.rows + own.row * comparison.lists.stride();
      queue.ids[queued + lanes_before(keeping)] = comparison.id_of(list.ids, own.list, own.row);
      queue.numbers[queued + lanes_before(keeping)] = list.number;
    }
    queued += __popc(keeping);
    if (queued <= warp_size && first + warp_size < count) continue;

    __syncwarp();
    for (int round = 0; round < queued; round += teams_per_warp) {
      const int at = round + lane_id() / lanes_per_row;
      const StoredRow row{at < queued ? queue.rows[at] : nullptr, comparison.lists,
                          at < queued ? queue.numbers[at] : 0};
      const std::uint32_t key = direct_key(comparison, query, row);
      if (at < queued && part_of_row() == 0) {
        hits[done + at] = {static_cast<std::uint32_t>(query), key, queue.ids[at]};
      }
    }
    __syncwarp();
    done += queued;
    queued = 0;
  }
  __syncwarp();
  if (lane_id() == 0) survivors.counts[query] = done;
  return done;
}

}  // namespace halfnn::kernels::gpu
