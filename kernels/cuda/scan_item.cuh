// A work item of the scan: some tiles of one list against some of the queries that probe it.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "launch.hpp"
#include "warp.cuh"

namespace halfnn::kernels::gpu {

inline constexpr int scan_warps = 4;
inline constexpr int scan_threads = scan_warps * warp_size;

/// `mma.sync` takes queries, and gives each lane rows, eight at a time.
inline constexpr int octet = 8;

/// In every fragment a lane belongs to one of eight rows (or queries), and holds a quarter of it.
__device__ inline int fragment_row() { return lane_id() / 4; }
__device__ inline int fragment_quarter() { return lane_id() % 4; }

/// No initialisers, so that it can live in shared memory.
struct WorkItem {
  const std::byte* rows;
  const std::int64_t* ids;
  const float* extents;
  const float* multipliers;
  const std::int32_t* norms;
  const std::uint32_t* stamps;
  const std::int32_t* picks;
  std::uint32_t removed;
  int size;    ///< Of the list.
  int tiles;   ///< Of the list.
  int list;    ///< Its index in the table,
  int centre;  ///< and its `number`.
  int first_tile;
  int last_tile;
  int first_pair;
  int queries;  ///< 0 when the pass is over.
  int number;

  __device__ static WorkItem over(const List& list, int list_number, const PassShape& shape,
                                  int first_tile, int first_pair, int queries, int number) {
    const int tiles = shape.tiles_in(list.size);
    return {.rows = list.rows,
            .ids = list.ids,
            .extents = list.extents,
            .multipliers = list.multipliers,
            .norms = list.norms,
            .stamps = list.stamps,
            .picks = list.picks,
            .removed = list.removed,
            .size = list.size,
            .tiles = tiles,
            .list = list_number,
            .centre = list.number,
            .first_tile = first_tile,
            .last_tile = min(first_tile + shape.tiles_per_item, tiles),
            .first_pair = first_pair,
            .queries = queries,
            .number = number};
  }

  __device__ int octets() const { return ceil_div(queries, octet); }

  /// Zero, but the compiler cannot tell.
  __device__ unsigned hidden_zero() const { return static_cast<unsigned>(queries) >> 16U; }

  /// The warps take turns to start, or the last of them would get the fewest tiles of every item.
  __device__ int own_tile_offset() const { return (warp_id() + number) % scan_warps; }
};

/// The last list whose first item is at or before `item`, found 32 ways at a time.
__device__ inline int list_holding(int item, const Share* shares, int lists) {
  int low = 0;
  for (int span = lists; span > 1;) {
    const int stride = ceil_div(span, warp_size);
    const int offset = lane_id() * stride;
    const bool started = offset < span && shares[low + offset].first_item <= item;
    const int skipped = (__popc(__ballot_sync(all_lanes, started)) - 1) * stride;
    low += skipped;
    span = min(stride, span - skipped);
  }
  return low;
}

/// A lane's entries of a tile, where a pass reads them all.
__device__ inline int entry_in_order(int tile, int i) {
  return tile * tile_rows + i * octet + fragment_row();
}

/// One warp claims the next item for its block. Items that share rows are numbered together, so
/// that they run at the same time and the rows come from memory once.
__device__ inline void claim_item(WorkItem& item, const Pass& pass, const Lists& lists,
                                  int most_queries) {
  int number = 0;
  if (lane_id() == 0) number = atomicAdd(pass.ticket, 1);
  const int total = pass.shares[lists.count].first_item;
  number = __shfl_sync(all_lanes, number, 0);
  if (number >= total) {
    if (lane_id() == 0) item.queries = 0;
    return;
  }
  const int list_number = list_holding(number, pass.shares, lists.count);
  if (lane_id() != 0) return;

  const Share share = pass.shares[list_number];
  const int query_tiles = ceil_div(share.queries, most_queries);
  const int per_tile = round_up(ceil_div(share.queries, query_tiles), octet);
  const int first_query = (number - share.first_item) % query_tiles * per_tile;
  const int first_tile = (number - share.first_item) / query_tiles * pass.shape.tiles_per_item;
  item = WorkItem::over(lists.table[list_number], list_number, pass.shape, first_tile,
                        share.first_pair + first_query, min(per_tile, share.queries - first_query),
                        number);
}

/// Starts copying slabs [first_slab, first_slab + slabs) of the item's queries to shared memory, as
/// `staged[(octet * slabs + slab) * 32 + lane]`: each lane's fragment, with no bank conflict.
/// `numbers` is -1 where an octet is not full.
__device__ inline void stage_queries(uint4* staged, const Rows& queries, const int* numbers,
                                     int octets, int first_slab, int slabs) {
  const auto stride = static_cast<int>(queries.stride());
  for (int o = warp_id(); o < octets; o += scan_warps) {
    const std::byte* query = queries.row(max(numbers[o * octet + fragment_row()], 0));
    for (int slab = 0; slab < slabs; ++slab) {
      const int offset = (first_slab + slab) * slab_bytes + fragment_quarter() * sizeof(uint4);
      uint4* to = staged + (o * slabs + slab) * warp_size + lane_id();
      if (offset < stride) {
        __pipeline_memcpy_async(to, query + offset, sizeof(uint4));
      } else {
        *to = {};
      }
    }
  }
  __pipeline_commit();
}

__device__ inline void await_queries() {
  __pipeline_wait_prior(0);
  __syncthreads();
}

}  // namespace halfnn::kernels::gpu
