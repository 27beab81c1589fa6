// Chooses the sizes and tiles of a GPU search from its shape. Plain host arithmetic.
#pragma once

#include <cstdint>

#include "kernels/cuda.hpp"

namespace halfnn::kernels::gpu {

/// A warp of the scan multiplies this many rows at a time.
inline constexpr int tile_rows = 64;
/// A block's warps take this many tiles in each round.
inline constexpr int tiles_per_round = 4;
/// A list's queries are shared out among items in multiples of this.
inline constexpr int query_step = 32;
/// Bytes of a row that one pair of tensor-core instructions consumes.
inline constexpr int slab_bytes = 64;
/// Rows of up to this many slabs stay in registers while queries pass.
inline constexpr int most_resident_slabs = 4;
/// The most queries that are searched together.
inline constexpr int most_batch = 1 << 16;
/// Above this k the survivors go to a device-wide sort.
inline constexpr int most_block_k = 2048;

constexpr int slabs_in(std::int64_t stride) {
  return static_cast<int>(ceil_div(stride, slab_bytes));
}

/// The most queries in a work item: what fits the shared memory, or for wide rows the registers,
/// of which rows of floats need more on their way in.
constexpr int queries_per_item(int slabs, std::int64_t element_bytes) {
  if (slabs <= most_resident_slabs) return 256;
  return element_bytes == 4 ? 48 : 64;
}

/// What the scan multiplies: bytes if both the rows and all the queries are, and otherwise halves.
constexpr Element operand_for(Element rows, bool queries_fit) {
  return is_integral(rows) && queries_fit ? rows : Element::f16;
}

/// A codebook takes much of the shared memory.
constexpr int queries_per_coded_item(bool whole_codebook) { return whole_codebook ? 128 : 64; }

/// The shared memory that one block needs to hold a whole codebook beside its queries.
inline constexpr int whole_codebook_bytes = 114 << 10;

constexpr int queries_per_item(const Lists& lists, Element operand, bool whole_codebook = true) {
  const int slabs = slabs_in(padded_dim(lists.dim) * size_of(operand));
  if (lists.book) return queries_per_coded_item(whole_codebook && slabs <= most_resident_slabs);
  return queries_per_item(slabs, size_of(lists.element));
}

/// The queries in an item of `scan_on_hopper`.
inline constexpr int hopper_queries = 128;

/// Whether that is the quicker scan, for a pass in which each query visits `probes` lists and reads
/// one row in `step`. It needs wide rows, and lists that many queries share.
bool suits_hopper(const Lists& lists, Rows operands, int probes, int step);

/// How one pass of the scan is cut into work items.
struct PassShape {
  int step = 1;  ///< One row in this many is read.
  int tiles_per_item = 0;
  int queries_per_item = 0;  ///< Set once the operand is known.
  int late_items = 0;        ///< The last this many are each cut into `late_parts`, so that blocks
  int late_parts = 1;        ///< end together.
  std::int64_t most_slices = 0;
  /// Whether to prefetch rows, which pays unless other items read them too.
  bool ahead = true;

  int first_eighth = 0;  ///< The part of each list that is read.
  int last_eighth = 8;

  constexpr int tile_at(int eighth, int list_size) const {
    return tiles_in(list_size) * eighth / 8;
  }
  constexpr int tiles_read(int list_size) const {
    return tile_at(last_eighth, list_size) - tile_at(first_eighth, list_size);
  }
  constexpr int tiles_in(int list_size) const {
    return ceil_div(ceil_div(list_size, step), tile_rows);
  }
};

struct SearchPlan {
  int near_probes = 0;  ///< A query's bound comes from this many of its nearest lists.
  int groups = 0;       ///< Disjoint groups of rows in the bound pass; a multiple of 64.
  int capacity = 0;     ///< Survivors kept per query.
  PassShape bound;
  PassShape scan;
  bool pauses = false;  ///< Whether the scan stops after an eighth, to tighten the bounds.
  std::int64_t sort_capacity = 0;  ///< Hits that the retry path sorts at once.
};

/// Items should be long, to repay staging their queries, yet many enough to end together.
int tiles_per_item(const SearchTask& task, std::int64_t batch, int probes, int step,
                   int multiprocessors);

/// `batch` is the number of queries searched together.
SearchPlan plan_search(const SearchTask& task, std::int64_t batch, const CudaTuning& tuning,
                       int multiprocessors);

}  // namespace halfnn::kernels::gpu
