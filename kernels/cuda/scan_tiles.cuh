// The tensor-core products of the scan.
//
// A warp loads 64 rows from global memory straight into fragments, and multiplies them by the
// block's queries in shared memory, eight at a time. So a row is read once for up to 256 queries,
// and a list with few queries wastes at most seven. A dot product does not depend on the order of
// its terms, so a lane takes 16 consecutive bytes of a slab, of rows and queries alike, in place of
// the scattered words that `mma.sync` describes.
#pragma once

#include "scan_products.cuh"

namespace halfnn::kernels::gpu {

/// Where a lane's rows of one tile lie.
///
/// No load is conditional. The list's first row stands in for an absent one, whose start rules it
/// out, and a row's last columns for those past its end, where the queries hold zeros.
template <class Product>
class TileRows {
  using Fetched = typename Product::Fetched;
  static constexpr int slab_columns = slab_bytes / sizeof(typename Product::Operand);

 public:
  struct Fetch {
    Fetched rows[lane_rows];
  };

  template <class Sink>
  __device__ TileRows(const WorkItem& item, int tile, const Lists& lists, const Sink& sink)
      : base_(item.rows), dim_(lists.dim), stride_(Product::stride(lists)) {
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      const int row = sink.row_at(item, tile, i);
      places[i] = tile < item.last_tile && row < item.size ? row : -1;
    }
    if (item.picks == nullptr && item.removed == 0) return;
#pragma unroll
    for (int& place : places) {
      const int held = List::place_among(item.picks, item.stamps, item.removed, max(place, 0));
      place = place < 0 ? -1 : held;
    }
  }

  /// The first of this lane's columns in a slab.
  __device__ int first_column(int slab, bool may_end) const {
    constexpr int lane_columns = slab_columns / 4;
    const int column = slab * slab_columns + fragment_quarter() * lane_columns;
    return may_end ? min(column, padded_dim(dim_) - lane_columns) : column;
  }

  __device__ Fetch fetch(const Product& product, int column) const {
    Fetch fetched;
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) fetched.rows[i] = product.load(row(i), column);
    return fetched;
  }

  LaneRows places;

 private:
  __device__ const std::byte* row(int i) const {
    return base_ + std::int64_t{max(places[i], 0)} * stride_;
  }

  const std::byte* base_;
  int dim_;
  int stride_;
};

/// out = start + slab * queries
template <class Operand, class Sum>
__device__ void multiply(Scores<Sum>& out, const Slab& slab, uint4 queries,
                         const Scores<Sum>& start) {
#pragma unroll
  for (int b = 0; b < bands; ++b) {
    Traits<Operand>::multiply(out.fragments[b], slab.fragments[b][0], {queries.x, queries.y},
                              start.fragments[b]);
  }
#pragma unroll
  for (int b = 0; b < bands; ++b) {
    Traits<Operand>::multiply(out.fragments[b], slab.fragments[b][1], {queries.z, queries.w},
                              out.fragments[b]);
  }
}

/// For narrow rows: the whole tile stays in registers while all the item's queries pass.
template <class ProductType, int Slabs>
struct Resident {
  using Product = ProductType;
  using Operand = typename Product::Operand;
  static constexpr int most_queries = Product::most_queries(Slabs);
  static constexpr int blocks_per_multiprocessor = Slabs > 2 ? 2 : sizeof(Operand) == 1 ? 4 : 3;

  static constexpr int staged_bytes(int /*slabs*/) { return most_queries * Slabs * slab_bytes; }

  template <class Sink>
  __device__ static void scan(const Comparison& comparison, const WorkItem& item,
                              const int* numbers, uint4* staged, Sink& sink) {
    const int octets = item.octets();
    stage_queries(staged, comparison.operands, numbers, octets, 0, Slabs);

    // Every warp takes the first turn, tile or no tile, since it holds the barrier.
    const int first_tile = item.first_tile + item.own_tile_offset();
    for (int tile = first_tile; tile == first_tile || tile < item.last_tile; tile += scan_warps) {
      const TileRows<Product> rows(item, tile, comparison.lists, sink);
      const Product product(comparison, item, rows.places);
      const auto start = product.start(item, rows.places, Sink::wants_best);
      Slab slabs[Slabs];
#pragma unroll
      for (int s = 0; s < Slabs; ++s) {
        const int column = rows.first_column(s, s == Slabs - 1);
        slabs[s] = product.convert(rows.fetch(product, column).rows, column);
      }
      if (tile == first_tile) await_queries();
      if (tile >= item.last_tile) return;

      const uint4* fragment = staged + lane_id();
#pragma unroll 1
      for (int o = 0; o < octets; ++o, fragment += Slabs * warp_size) {
        Scores<typename Product::Sum> sums;
        multiply<Operand>(sums, slabs[0], fragment[0], start);
#pragma unroll
        for (int s = 1; s < Slabs; ++s) {
          multiply<Operand>(sums, slabs[s], fragment[s * warp_size], sums);
        }
        sink.take(item, tile, o, product.finish(sums));
      }
    }
  }
};

/// For wide rows: the sums of all the item's queries stay in registers while the tile's slabs pass.
/// Queries wider than a panel are staged again for each round of tiles.
template <class ProductType>
struct Streamed {
  using Product = ProductType;
  using Operand = typename Product::Operand;
  static constexpr int most_queries = Product::most_queries(most_resident_slabs + 1);
  static constexpr int most_octets = most_queries / octet;
  static constexpr int blocks_per_multiprocessor = 2;
  static constexpr int panel_slabs = Product::streams_book ? 8 : 16;

  static constexpr int staged_bytes(int slabs) {
    return most_queries * (slabs < panel_slabs ? slabs : panel_slabs) * slab_bytes;
  }

  template <class Sink>
  __device__ static void scan(const Comparison& comparison, const WorkItem& item,
                              const int* numbers, uint4* staged, Sink& sink) {
    const int octets = item.octets();
    const int slabs = slabs_in(comparison.operands.stride());
    for (int round = item.first_tile; round < item.last_tile; round += scan_warps) {
      const int tile = round + item.own_tile_offset();
      const TileRows<Product> rows(item, tile, comparison.lists, sink);
      const Product product(comparison, item, rows.places);
      auto next = rows.fetch(product, rows.first_column(0, Product::streams_book));
      Scores<typename Product::Sum> sums[most_octets];
      sums[0] = product.start(item, rows.places, Sink::wants_best);
#pragma unroll
      for (int o = 1; o < most_octets; ++o) sums[o] = sums[0];

      for (int first_slab = 0; first_slab < slabs; first_slab += panel_slabs) {
        const int panel = min(panel_slabs, slabs - first_slab);
        if (round == item.first_tile || slabs > panel_slabs) {
          __syncthreads();
          stage_queries(staged, comparison.operands, numbers, octets, first_slab, panel);
          await_queries();
        }
        if (tile >= item.last_tile && !Product::streams_book) continue;
#pragma unroll 1
        for (int s = 0; s < panel; ++s) {
          if constexpr (Product::streams_book) product.advance(first_slab + s, slabs);
          const Slab slab = product.convert(next.rows, rows.first_column(first_slab + s, true));
          next = rows.fetch(product, rows.first_column(first_slab + s + 1, true));
#pragma unroll
          for (int o = 0; o < most_octets; ++o) {
            if (o >= octets) break;
            multiply<Operand>(sums[o], slab, staged[(o * panel + s) * warp_size + lane_id()],
                              sums[o]);
          }
        }
      }
      if (tile >= item.last_tile) continue;
#pragma unroll
      for (int o = 0; o < most_octets; ++o) {
        if (o < octets) sink.take(item, tile, o, product.finish(sums[o]));
      }
    }
  }
};

}  // namespace halfnn::kernels::gpu
