// Selects a query's best k survivors with CUB's warp and block sorts.
//
// A team (a warp, or a block for larger k) first bisects for a key that few more than k
// survivors reach, so that one sort is nearly always enough. Where ties let more through than the
// sort holds, it sorts, keeps k and goes on with the hits that beat the last of those.
#pragma once

#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_merge_sort.cuh>

#include "cuda/device/hit.cuh"
#include "cuda/device/warp.cuh"

namespace halfnn::kernels::gpu {

template <int Items>
struct WarpTeam {
  static constexpr int size = warp_size;
  static constexpr int per_block = 4;
  static constexpr int items = Items;
  using Sort = cub::WarpMergeSort<Hit, Items, size>;
  struct Shared {};

  __device__ static void sync() { __syncwarp(); }

  /// Gives every member of the team the `value` of its first warp.
  __device__ static std::uint32_t share(Shared& /*shared*/, std::uint32_t value) { return value; }

  /// Returns how many members before this one vote yes, and sets `total` to the number of all that
  /// do.
  __device__ static int count_before(Shared& /*shared*/, bool yes, int& total) {
    const unsigned votes = __ballot_sync(all_lanes, yes);
    total = __popc(votes);
    return lanes_before(votes);
  }
};

template <int Threads, int Items>
struct BlockTeam {
  static constexpr int size = Threads;
  static constexpr int per_block = 1;
  static constexpr int items = Items;
  using Sort = cub::BlockMergeSort<Hit, Threads, Items>;
  using Scan = cub::BlockScan<int, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
  struct Shared {
    typename Scan::TempStorage scan;
    std::uint32_t value;
  };

  __device__ static void sync() { __syncthreads(); }

  __device__ static std::uint32_t share(Shared& shared, std::uint32_t value) {
    if (threadIdx.x == 0) shared.value = value;
    sync();
    return shared.value;
  }

  __device__ static int count_before(Shared& shared, bool yes, int& total) {
    int before = 0;
    Scan(shared.scan).ExclusiveSum(int{yes}, before, total);
    sync();
    return before;
  }
};

template <class Team>
constexpr int capacity_of = Team::size* Team::items;

/// A team that holds k hits must have room for one more from each member.
template <class Team>
constexpr int most_k_of = capacity_of<Team> - Team::size;

template <class Team>
union Held {
  Hit hits[capacity_of<Team>];
  typename Team::Sort::TempStorage sort;
};

/// Sorts the first `count` hits, and fills the rest with placeholders.
template <class Team>
__device__ void sort_held(Held<Team>& held, int count) {
  const int first = threadIdx.x % Team::size * Team::items;
  Hit own[Team::items];
  Team::sync();
#pragma unroll
  for (int i = 0; i < Team::items; ++i) {
    own[i] = first + i < count ? held.hits[first + i] : placeholder(0);
  }
  Team::sync();
  typename Team::Sort(held.sort).Sort(own, Nearer{});
  Team::sync();
#pragma unroll
  for (int i = 0; i < Team::items; ++i) held.hits[first + i] = own[i];
  Team::sync();
}

/// Leaves the best k hits at the start of `held`, sorted and padded with placeholders.
template <class Team>
__device__ void hold_best(Held<Team>& held, typename Team::Shared& shared, const Hit* hits,
                          int count, int k) {
  const int member = threadIdx.x % Team::size;
  std::uint32_t limit = ~0U;
  if (count > capacity_of<Team> && member < warp_size) {
    const auto for_each_key = [&](auto&& take) {
#pragma unroll 4
      for (int i = member; i < count; i += warp_size) take(hits[i].key);
    };
    limit = warp_threshold<std::uint32_t>(for_each_key, k, most_k_of<Team>);
  }
  Hit worst = placeholder(0, Team::share(shared, limit));

  int size = 0;
  for (int first = 0;;) {
    for (; first < count && size <= most_k_of<Team>; first += Team::size) {
      const bool present = first + member < count;
      const Hit hit = present ? hits[first + member] : placeholder(0);
      const bool keep = present && !Nearer{}(worst, hit);
      int kept = 0;
      const int at = size + Team::count_before(shared, keep, kept);
      if (keep) held.hits[at] = hit;
      size += kept;
    }
    sort_held(held, size);
    if (first >= count) break;
    size = k;
    worst = held.hits[k - 1];
  }
}

/// Writes the results of `queries` queries from `first` on. The block's first `threads` threads
/// must call this. They write whole cache lines together, since the results may be crossing the
/// bus.
template <class Team>
__device__ void write_held(const Held<Team>* held, int first, int queries, const Results& results,
                           int threads) {
  const int k = results.k;
  const auto skew = static_cast<int>(std::int64_t{first} * k % warp_size);
  for (int i = static_cast<int>(threadIdx.x) - skew; i < queries * k; i += threads) {
    if (i >= 0) write_result(results, first + i / k, i % k, held[i / k].hits[i % k]);
  }
}

}  // namespace halfnn::kernels::gpu
