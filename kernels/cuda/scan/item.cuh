// A work item of the scan: some tiles of one list against some of the queries that probe it.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/device/warp.cuh"
#include "cuda/scan/scan.hpp"

namespace halfnn::kernels::gpu {

inline constexpr int scan_threads = tiles_per_round * warp_size;

/// The members have no initialisers, so that a work item can live in shared memory.
struct WorkItem {
  const std::byte* rows;
  const std::int64_t* ids;
  const float* extents;
  const float* multipliers;
  const std::int32_t* norms;
  const std::uint32_t* tombstones;
  const std::int32_t* allowed_places;
  std::uint32_t removed;
  int size;    ///< The number of entries in the whole list.
  int tiles;   ///< The number of tiles that the pass makes of the whole list.
  int list;    ///< The list's index in the table.
  int centre;  ///< The list's `number`, which names its centroid.
  int first_tile;
  int last_tile;
  int first_pair;
  int queries;  ///< The number of queries, which is 0 when the pass is over.
  int number;
  bool ahead;

  __device__ static WorkItem over(const List& list, const Slice& slice, const PassShape& shape,
                                  int number) {
    const int tiles = shape.tiles_in(list.size);
    return {.rows = list.rows,
            .ids = list.ids,
            .extents = list.extents,
            .multipliers = list.multipliers,
            .norms = list.norms,
            .tombstones = list.tombstones,
            .allowed_places = list.allowed_places,
            .removed = list.removed,
            .size = list.size,
            .tiles = tiles,
            .list = slice.list,
            .centre = list.number,
            .first_tile = slice.first_tile,
            .last_tile = min(slice.first_tile + slice.tiles, tiles),
            .first_pair = slice.first_pair,
            .queries = slice.queries,
            .number = number,
            .ahead = shape.ahead};
  }

  __device__ int octets() const { return ceil_div(queries, octet); }

  __device__ int rounds() const { return ceil_div(last_tile - first_tile, tiles_per_round); }

  /// Returns zero in a way that the compiler cannot fold. `set_start` explains the use of that.
  __device__ unsigned hidden_zero() const { return static_cast<unsigned>(queries) >> 16U; }

  /// Returns this warp's tile in a round. The warp that takes the first tile changes from item to
  /// item, or the last warp would get the fewest tiles of every item.
  __device__ int own_tile(int round) const {
    return first_tile + round * tiles_per_round + (warp_id() + number) % tiles_per_round;
  }
};

/// Names a tile, and the first of each lane's entries in it that the warp takes.
struct TilePart {
  int tile;
  int first = 0;
};

/// Returns the list entry that is this lane's row `i` of a tile, in a pass that reads every row.
__device__ inline int entry_in_order(int tile, int i) {
  return tile * tile_rows + i * octet + fragment_row();
}

/// Claims the block's next work item that has any tiles. One thread calls this. A block's first
/// item is the one with the block's own number, so it needs no ticket.
__device__ inline void claim_item(WorkItem& item, const Pass& pass, const Lists& lists,
                                  bool first) {
  const int total = *pass.item_count;
  int number = 0;
  Slice slice{};
  for (; slice.tiles == 0; first = false) {
    number = first ? blockIdx.x : gridDim.x + atomicAdd(pass.ticket, 1);
    if (number >= total) {
      item.queries = 0;
      return;
    }
    slice = pass.slices[number];
  }
  item = WorkItem::over(lists.table[slice.list], slice, pass.shape, number);
}

/// Returns the place, among a work item's queries, of the query that this thread admits. If there
/// are more queries than `threads`, the pattern repeats. The warps take the octets in turn.
__device__ inline int own_place(int threads) {
  return (lane_id() / octet * (threads / warp_size) + warp_id()) * octet + lane_id() % octet;
}

}  // namespace halfnn::kernels::gpu
