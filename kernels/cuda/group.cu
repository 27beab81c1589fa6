// Groups the (query, list) pairs by list with a counting sort, and numbers the scan's work items.
#include <cub/block/block_scan.cuh>

#include "launch.hpp"
#include "runtime.hpp"
#include "warp.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int share_threads = 1024;
constexpr int scatter_threads = 256;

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
         ceil_div(shape.tiles_in(size), shape.tiles_per_item);
}

/// One block.
__global__ __launch_bounds__(share_threads) void share_kernel(Probes probes, int queries,
                                                              Lists lists, Pass bound, Pass scan) {
  using Scan = cub::BlockScan<Totals, share_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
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
    bound.shares[lists.count] = {carried.bound_items, 0, 0};
    scan.shares[lists.count] = {carried.scan_items, 0, 0};
    *bound.ticket = 0;
    *scan.ticket = 0;
  }
}

/// One thread per pair.
__global__ void scatter_kernel(Probes probes, int pairs, Pass bound) {
  const auto i = static_cast<int>(thread_in_grid());
  if (i >= pairs) return;
  const Probe pair = probes.pairs[i];
  const Share near = bound.shares[pair.list];
  const int skipped = i % probes.per_query < probes.near ? 0 : near.queries;
  bound.pair_queries[near.first_pair + skipped + pair.place] = i / probes.per_query;
}

}  // namespace

void group_pairs(Probes probes, int queries, Lists lists, Pass bound, Pass scan,
                 cudaStream_t stream) {
  share_kernel<<<1, share_threads, 0, stream>>>(probes, queries, lists, bound, scan);
  if (probes.pairs != nullptr) {
    const int pairs = queries * probes.per_query;
    scatter_kernel<<<ceil_div(pairs, scatter_threads), scatter_threads, 0, stream>>>(probes, pairs,
                                                                                     bound);
  }
  check_launch("grouping queries by list");
}

}  // namespace halfnn::kernels::gpu
