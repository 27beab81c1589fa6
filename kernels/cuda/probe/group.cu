// Groups the (query, list) pairs by list with a counting sort, and cuts the scan's work items.
#include <cub/block/block_scan.cuh>

#include "cuda/device/warp.cuh"
#include "cuda/probe/group.hpp"
#include "cuda/runtime/chain.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int share_threads = 1024;
constexpr int scatter_threads = 256;
constexpr int cutting_blocks = 64;

struct Totals {
  int pairs;
  int bound_items;
  int scan_items;

  __device__ Totals operator+(const Totals& other) const {
    return {pairs + other.pairs, bound_items + other.bound_items, scan_items + other.scan_items};
  }
};

__device__ int items_in(const PassShape& shape, int size, int queries) {
  return ceil_div(queries, shape.queries_per_item) *
         ceil_div(shape.tiles_read(size), shape.tiles_per_item);
}

__device__ void open_pass(const Pass& pass, int lists, int items) {
  pass.shares[lists] = {items, 0, 0};
  *pass.item_count = items + min(items, pass.shape.late_items) * (pass.shape.late_parts - 1);
  *pass.ticket = 0;
}

/// Finds each list's first pair and first work item in both passes, by a prefix sum over the lists.
/// It runs as a single block.
__global__ __launch_bounds__(share_threads) void share_kernel(Probes probes, int queries,
                                                              Lists lists, Pass bound, Pass scan) {
  using Scan = cub::BlockScan<Totals, share_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  take_turn();
  Totals carried = {};
  for (int first = 0; first < lists.count; first += share_threads) {
    const int list = first + threadIdx.x;
    int near = queries;
    int all = queries;
    Totals own = {};
    if (list < lists.count) {
      if (probes.pairs != nullptr) {
        near = probes.tallies[list].near;
        all = near + probes.tallies[list].far;
        own.pairs = all;
      }
      const int size = lists.table[list].size;
      own.bound_items = items_in(bound.shape, size, near);
      own.scan_items = items_in(scan.shape, size, all);
    }
    Totals before;
    Totals total;
    Scan(storage).ExclusiveScan(
        own, before, carried, [](const Totals& a, const Totals& b) { return a + b; }, total);
    if (list < lists.count) {
      bound.shares[list] = {before.bound_items, before.pairs, near};
      scan.shares[list] = {before.scan_items, before.pairs, all};
    }
    carried = carried + total;
    __syncthreads();
  }
  if (threadIdx.x == 0) {
    open_pass(bound, lists.count, carried.bound_items);
    open_pass(scan, lists.count, carried.scan_items);
  }
}

/// The last list whose first item is at or before `item`.
__device__ int list_holding(int item, const Share* shares, int lists) {
  int low = 0;
  for (int high = lists; high - low > 1;) {
    const int middle = (low + high) / 2;
    (shares[middle].first_item <= item ? low : high) = middle;
  }
  return low;
}

/// Returns the slice with this number. Items that share rows have consecutive numbers, so that they
/// run at the same time and the rows come from memory once.
__device__ Slice slice_at(int number, const Pass& pass, const Lists& lists) {
  const PassShape& shape = pass.shape;
  const int items = pass.shares[lists.count].first_item;
  const int early = max(0, items - shape.late_items);
  const int item = number < early ? number : early + (number - early) / shape.late_parts;
  const int list = list_holding(item, pass.shares, lists.count);
  const Share share = pass.shares[list];

  const int query_tiles = ceil_div(share.queries, shape.queries_per_item);
  const int most_queries =
      min(round_up(ceil_div(share.queries, query_tiles), query_step), shape.queries_per_item);
  const int first_query = (item - share.first_item) % query_tiles * most_queries;

  const int size = lists.table[list].size;
  const int all_tiles = shape.tiles_read(size);
  const auto even_share = [](int tiles, int parts) {
    return round_up(ceil_div(tiles, parts), tiles_per_round);
  };
  const int most_tiles =
      min(even_share(all_tiles, ceil_div(all_tiles, shape.tiles_per_item)), shape.tiles_per_item);
  int first_tile = (item - share.first_item) / query_tiles * most_tiles;
  int tiles = min(most_tiles, all_tiles - first_tile);
  if (number >= early) {
    const int each = even_share(tiles, shape.late_parts);
    const int skipped = min(tiles, (number - early) % shape.late_parts * each);
    first_tile += skipped;
    tiles = min(each, tiles - skipped);
  }
  return {list, shape.tile_at(shape.first_eighth, size) + first_tile,
          share.first_pair + first_query, static_cast<std::uint16_t>(tiles),
          static_cast<std::uint16_t>(min(most_queries, share.queries - first_query))};
}

__device__ void cut_slices(const Pass& pass, const Lists& lists) {
  for (int number = blockIdx.x % cutting_blocks * scatter_threads + threadIdx.x;
       number < *pass.item_count; number += cutting_blocks * scatter_threads) {
    pass.slices[number] = slice_at(number, pass, lists);
  }
}

/// The first blocks cut each pass into slices. In the others, each thread writes the query of one
/// pair to its place in `pair_queries`. All blocks help to reset the groups' costs.
__global__ void scatter_kernel(Probes probes, int pairs, const __grid_constant__ Lists lists,
                               const __grid_constant__ Pass bound,
                               const __grid_constant__ Pass scan, uint4* costs,
                               std::int64_t quads) {
  take_turn();
  for (std::int64_t i = thread_in_grid(); i < quads;
       i += std::int64_t{gridDim.x} * scatter_threads) {
    costs[i] = {~0U, ~0U, ~0U, ~0U};
  }
  if (blockIdx.x < 2 * cutting_blocks) {
    return cut_slices(blockIdx.x < cutting_blocks ? scan : bound, lists);
  }
  const auto i = static_cast<int>(thread_in_grid()) - 2 * cutting_blocks * scatter_threads;
  if (i >= pairs) return;
  const Probe pair = probes.pairs[i];
  const Share near = bound.shares[pair.list];
  const int place = pair.place >= 0 ? pair.place : near.queries + ~pair.place;
  bound.pair_queries[near.first_pair + place] = i / probes.per_query;
}

}  // namespace

void group_pairs(Probes probes, int queries, Lists lists, Pass bound, Pass scan, Groups groups,
                 Chain chain) {
  constexpr std::string_view doing = "grouping queries by list";
  launch_in(chain, doing, share_kernel, {1, share_threads}, probes, queries, lists, bound, scan);
  const int pairs = probes.pairs == nullptr ? 0 : queries * probes.per_query;
  launch_in(chain, doing, scatter_kernel,
            {2 * cutting_blocks + ceil_div(pairs, scatter_threads), scatter_threads}, probes, pairs,
            lists, bound, scan, reinterpret_cast<uint4*>(groups.costs),
            std::int64_t{queries} * groups.per_query / 4);
}

}  // namespace halfnn::kernels::gpu
