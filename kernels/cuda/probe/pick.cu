// Picks each query's lists from its centroid scores, one warp per query and without sorting.
#include "cuda/device/warp.cuh"
#include "cuda/probe/probes.hpp"
#include "cuda/runtime/chain.cuh"
#include "kernels/ranking.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int warps = 4;
constexpr int threads = warps * warp_size;
constexpr int minima_per_lane = 8;
constexpr int shortlist_capacity = 384;
/// With more probes than this, the 256 minima would admit more than the shortlist holds.
constexpr int most_shortlisted_probes = 176;

constexpr int most_ranked = 64;

using Key = std::uint64_t;

struct Shortlist {
  Key keys[shortlist_capacity];
  int size;
};

/// Returns a score that at least `wanted` lists reach. The lists are split into 256 disjoint
/// groups, and the limit admits the best scores of `wanted` groups or a few more.
__device__ std::uint32_t shortlist_limit(const uint4* row, int quads, int wanted) {
  std::uint32_t minima[minima_per_lane];
#pragma unroll
  for (auto& minimum : minima) minimum = ~0U;
#pragma unroll 4
  for (int first = lane_id(); first < quads; first += 2 * warp_size) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (first + half * warp_size >= quads) continue;
      const uint4 quad = row[first + half * warp_size];
      std::uint32_t* own = minima + 4 * half;
      own[0] = min(own[0], quad.x);
      own[1] = min(own[1], quad.y);
      own[2] = min(own[2], quad.z);
      own[3] = min(own[3], quad.w);
    }
  }
  const auto for_each_minimum = [&](auto&& take) {
#pragma unroll
    for (const std::uint32_t minimum : minima) take(minimum);
  };
  return warp_threshold<std::uint32_t>(for_each_minimum, wanted, wanted + wanted / 8 + 2);
}

/// Gathers a superset of the `wanted` nearest lists. Returns its size, which ties can push past the
/// capacity. The table's padding may enter too, but it scores worse than any list and so is never
/// picked.
__device__ int fill_shortlist(Shortlist& shortlist, const std::uint32_t* scores, int pitch,
                              int wanted) {
  const auto* row = reinterpret_cast<const uint4*>(scores);
  const std::uint32_t limit = shortlist_limit(row, pitch / 4, wanted);
  if (lane_id() == 0) shortlist.size = 0;
  __syncwarp();
#pragma unroll 4
  for (int i = lane_id(); i < pitch / 4; i += warp_size) {
    const uint4 quad = row[i];
    const std::uint32_t four[] = {quad.x, quad.y, quad.z, quad.w};
    const int passing =
        (four[0] <= limit) + (four[1] <= limit) + (four[2] <= limit) + (four[3] <= limit);
    if (passing == 0) continue;
    int at = atomicAdd(&shortlist.size, passing);
    if (at + passing > shortlist_capacity) continue;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      if (four[j] <= limit) shortlist.keys[at++] = probe_key(four[j], 4 * i + j);
    }
  }
  __syncwarp();
  return shortlist.size;
}

/// Writes the query's pairs, given its candidates as `key_at(0 .. count)`. Keys are distinct, so
/// both thresholds admit exactly the number asked for.
template <class KeyAt>
__device__ void write_pairs(const KeyAt& key_at, int count, int query, const Probes& probes) {
  const auto for_each_key = [&](auto&& take) {
    for (int i = lane_id(); i < count; i += warp_size) take(key_at(i));
  };
  const Key near_limit = warp_threshold<Key>(for_each_key, probes.near, probes.near);
  const Key far_limit = warp_threshold<Key>(for_each_key, probes.per_query, probes.per_query);

  Probe* pairs = probes.pairs + std::int64_t{query} * probes.per_query;
  int next_near = 0;
  int next_far = probes.near;
  for (int first = 0; first < count; first += warp_size) {
    const bool present = first + lane_id() < count;
    const Key key = present ? key_at(first + lane_id()) : 0;
    const bool near = present && key <= near_limit;
    const bool far = present && !near && key <= far_limit;
    const unsigned nears = __ballot_sync(all_lanes, near);
    const unsigned fars = __ballot_sync(all_lanes, far);
    if (near || far) {
      const int at = near ? next_near + lanes_before(nears) : next_far + lanes_before(fars);
      pairs[at] = probes.enter(list_of(key), near);
    }
    next_near += __popc(nears);
    next_far += __popc(fars);
  }
}

/// Writes the query's pairs from a shortlist of few candidates. Each candidate finds its rank by
/// counting the nearer ones.
__device__ void write_ranked_pairs(const Shortlist& shortlist, int count, int query,
                                   const Probes& probes) {
  for (int i = lane_id(); i < count; i += warp_size) {
    const Key own = shortlist.keys[i];
    int rank = 0;
#pragma unroll 4
    for (int j = 0; j < count; ++j) rank += shortlist.keys[j] < own;
    if (rank >= probes.per_query) continue;
    probes.pairs[std::int64_t{query} * probes.per_query + rank] =
        probes.enter(list_of(own), rank < probes.near);
  }
}

__global__ __launch_bounds__(threads) void pick_kernel(const std::uint32_t* scores, int queries,
                                                       CentroidTable table, Probes probes) {
  __shared__ Shortlist shortlists[warps];
  take_turn();
  // The last query is taken first, since its scores were written last and are the likeliest to be
  // in cache.
  const int query = queries - 1 - static_cast<int>(blockIdx.x * warps + warp_id());
  if (query < 0) return;
  scores += std::int64_t{query} * table.pitch();

  if (probes.per_query <= most_shortlisted_probes) {
    Shortlist& shortlist = shortlists[warp_id()];
    const int size = fill_shortlist(shortlist, scores, table.pitch(), probes.per_query);
    if (size <= most_ranked) return write_ranked_pairs(shortlist, size, query, probes);
    if (size <= shortlist_capacity) {
      return write_pairs([&](int i) { return shortlist.keys[i]; }, size, query, probes);
    }
  }
  write_pairs([&](int i) { return probe_key(scores[i], i); }, table.count, query, probes);
}

/// Replaces each list number by that list's rank among the query's scores. Each block takes one
/// query.
__global__ void rank_kernel(const std::uint32_t* scores, CentroidTable table, std::int32_t* lists,
                            int per_query) {
  scores += std::int64_t{blockIdx.x} * table.pitch();
  lists += std::int64_t{blockIdx.x} * per_query;
  for (int i = threadIdx.x; i < per_query; i += threads) {
    const Key own = probe_key(scores[lists[i]], lists[i]);
    int rank = 0;
    for (int list = 0; list < table.count; ++list) rank += probe_key(scores[list], list) < own;
    lists[i] = rank;
  }
}

// `tally_kernel` and `take_kernel` run one thread for each (query, list) pair.

__global__ void tally_kernel(const std::int32_t* chosen, int count, Probes probes) {
  const auto i = static_cast<int>(thread_in_grid());
  if (i >= count) return;
  probes.pairs[i] = probes.enter(chosen == nullptr ? i % probes.per_query : chosen[i],
                                 i % probes.per_query < probes.near);
}

__global__ void take_kernel(const Probe* pairs, std::int64_t count, std::int32_t* lists) {
  if (const std::int64_t i = thread_in_grid(); i < count) lists[i] = pairs[i].list;
}

unsigned blocks_for(std::int64_t pairs) { return static_cast<unsigned>(ceil_div(pairs, threads)); }

}  // namespace

void tally_lists(const std::int32_t* chosen, int queries, Probes probes, cudaStream_t stream) {
  const int count = queries * probes.per_query;
  tally_kernel<<<blocks_for(count), threads, 0, stream>>>(chosen, count, probes);
  check_launch("counting the queries of lists");
}

void take_lists(const Probe* pairs, std::int64_t count, std::int32_t* lists, cudaStream_t stream) {
  take_kernel<<<blocks_for(count), threads, 0, stream>>>(pairs, count, lists);
  check_launch("picking lists");
}

void pick_lists(const std::uint32_t* scores, int queries, CentroidTable table, Probes probes,
                Chain chain) {
  launch_in(chain, "picking lists", pick_kernel, {ceil_div(queries, warps), threads}, scores,
            queries, table, probes);
}

void rank_lists(const std::uint32_t* scores, int queries, CentroidTable table, std::int32_t* lists,
                int per_query, cudaStream_t stream) {
  rank_kernel<<<queries, threads, 0, stream>>>(scores, table, lists, per_query);
  check_launch("ranking lists");
}

}  // namespace halfnn::kernels::gpu
