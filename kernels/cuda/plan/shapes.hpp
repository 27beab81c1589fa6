// The shapes that the kernels work in, which the planner and the kernels must agree on.
#pragma once

#include <cstdint>

#include "kernels/conditions.hpp"
#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// A warp of the scan multiplies this many rows at a time.
inline constexpr int tile_rows = 64;
/// A block's warps take this many tiles in each round.
inline constexpr int tiles_per_round = 4;
/// A list's queries are shared out among work items in multiples of this.
inline constexpr int query_step = 32;
/// A slab is the bytes of a row that one pair of tensor-core instructions consumes.
inline constexpr int slab_bytes = 64;
/// Rows of up to this many slabs stay in registers while queries pass.
inline constexpr int most_resident_slabs = 4;
/// A scan of wider rows holds at most this many slabs of its queries in shared memory at once.
inline constexpr int most_panel_slabs = 16;
/// The most queries that are searched together.
inline constexpr int most_batch = 1 << 16;
/// Above this k the survivors go to a device-wide sort.
inline constexpr int most_block_k = 2048;
/// The queries in a work item of the warpgroup scan.
inline constexpr int warpgroup_queries = 128;
/// The shared memory that one block needs to hold a whole codebook beside its queries.
inline constexpr int whole_codebook_bytes = 114 << 10;

constexpr int slabs_in(std::int64_t stride) {
  return static_cast<int>(ceil_div(stride, slab_bytes));
}

/// The most queries in a work item of plain rows. For narrow rows that is what fits the shared
/// memory. For wide rows it is what fits the registers, of which floats need more as they load.
constexpr int queries_per_item(int slabs, std::int64_t element_bytes) {
  if (slabs <= most_resident_slabs) return 256;
  return element_bytes == 4 ? 48 : 64;
}

/// The most queries in a work item of PQ codes, whose codebook takes much of the shared memory.
constexpr int queries_per_coded_item(bool whole_codebook) { return whole_codebook ? 128 : 64; }

/// The share of a sample's rows that a bound pass counts on to match.
constexpr double sampled_share(const Conditions& conditions) {
  return conditions.share == 0 ? 1.0 / 8 : std::max<double>(conditions.share, 1.0 / 256);
}

/// The type that the scan multiplies. It is bytes if the rows are bytes and every query fits their
/// type, and otherwise halves.
constexpr Element operand_for(Element rows, bool queries_fit) {
  return is_integral(rows) && queries_fit ? rows : Element::f16;
}

/// Whether rows are gathered by reference. Those are the rows whose columns every scan streams,
/// which are also the ones that would take the longest to copy.
constexpr bool gathers_references(const Lists& lists) {
  const Element operand = operand_for(lists.decoded_element(), true);
  return !lists.holds_bits() &&
         slabs_in(padded_dim(lists.dim) * size_of(operand)) > most_resident_slabs;
}

/// Codes of one bit stay in registers if they have at most this many blocks of columns.
inline constexpr int most_plane_blocks = 12;

/// The blocks of columns that a scan by planes holds, for codes of this width.
constexpr int plane_blocks_for(int width) {
  const int blocks = width / BitCode::block;
  return blocks <= 4 ? blocks : blocks <= 8 ? round_up(blocks, 2) : round_up(blocks, 4);
}

/// How a pass over lists of bits is cut into work items.
struct ItemShape {
  int step = 1;    ///< One tile in this many is read.
  int octets = 0;  ///< The most octets of queries in an item.
  std::int64_t most_items = 0;
  std::int64_t likely_items = 0;
};

/// The largest k, and the most shared memory, for which one kernel selects codes and reranks them.
inline constexpr int most_finish_k = 128;
inline constexpr int most_finish_bytes = 80 << 10;

constexpr int sifted_hits(int depth) { return depth + depth / 2 + 64; }

/// The rows whose distances that kernel computes together. After a sweep it has room for those of a
/// query in doubt.
constexpr int finish_rows(int depth, bool sweeps) {
  constexpr int in_doubt = 6 * most_finish_k;
  return sweeps && depth < in_doubt ? in_doubt : round_up(depth, 2);
}

constexpr int finish_bytes(int dim, int depth, bool sweeps) {
  return 8 * padded_dim(dim) + 24 * finish_rows(depth, sweeps) + 8 * round_up(depth, 2) +
         (sweeps ? 16 * sifted_hits(depth) : 0);
}

/// The kernels that can scan lists.
enum class ScanKind : std::uint8_t { bytes, halves, product_codes, warpgroups, matching };

/// How one pass of the scan is cut into work items.
struct PassShape {
  int step = 1;  ///< One row in this many is read.
  int tiles_per_item = 0;
  int queries_per_item = 0;  ///< `fit_pass` sets this, once the operands' type is known.
  /// The last `late_items` are each cut into `late_parts`, so that the blocks end together.
  int late_items = 0;
  int late_parts = 1;
  std::int64_t most_slices = 0;
  /// Whether to prefetch rows, which pays unless other items read them too.
  bool ahead = true;
  /// The pass reads each list from its `first_eighth` up to its `last_eighth`.
  int first_eighth = 0;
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

}  // namespace halfnn::kernels::gpu
