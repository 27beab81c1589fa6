// The tensor-core products of the scan, by `mma.sync`.
//
// A warp loads 64 rows from global memory straight into fragments, and multiplies them by the
// block's queries in shared memory, eight at a time. So a row is read once for up to 256 queries.
// A dot product does not depend on the order of its terms, so a lane takes 16 consecutive bytes of
// a slab, of rows and queries alike, in place of the scattered words that `mma.sync` describes.
#pragma once

#include "cuda/scan/rows.cuh"

namespace halfnn::kernels::gpu {

/// Starts copying the panel to shared memory. Each slab of an octet is stored in lane order, 16
/// bytes for each lane.
__device__ inline void stage_queries(uint4* staged, const Panel& panel) {
  const auto stride = static_cast<int>(panel.queries.stride());
#pragma unroll 1
  for (int o = warp_id(); o < panel.octets; o += tiles_per_round) {
    const std::byte* query = panel.query(o);
    for (int slab = 0; slab < panel.slabs; ++slab) {
      uint4* to = staged + (o * panel.slabs + slab) * staged_slab + lane_id();
      if (panel.offset(slab) < stride) {
        __pipeline_memcpy_async(to, query + panel.offset(slab), sizeof(uint4));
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

/// Adds the products of one slab of a tile and one octet of queries to `sums`.
template <class Operand, class Sum>
__device__ void multiply(Scores<Sum>& sums, const Slab& slab, uint4 queries) {
#pragma unroll
  for (int b = 0; b < bands; ++b) {
    Traits<Operand>::multiply(sums.fragments[b], slab.fragments[b][0], {queries.x, queries.y});
  }
#pragma unroll
  for (int b = 0; b < bands; ++b) {
    Traits<Operand>::multiply(sums.fragments[b], slab.fragments[b][1], {queries.z, queries.w});
  }
}

/// The tiles for narrow rows. A whole tile stays in registers while all the item's queries pass.
///
/// If there are `Many` queries, each step takes several octets, whose products overlap. Otherwise
/// the registers go to more warps, which load more rows at once.
template <class ProductType, int Slabs, bool Many>
struct Resident {
  using Product = ProductType;
  using Operand = typename Product::Operand;
  using Sum = typename Product::Sum;
  static constexpr int threads = scan_threads;
  static constexpr int most_queries = Product::most_queries(Slabs);
  static constexpr int step = !Many ? 1 : Slabs > 2 ? 4 : 2;
  static constexpr int blocks_per_multiprocessor = Slabs > 2                       ? 2
                                                   : sizeof(Operand) == 1 && !Many ? 4
                                                                                   : 3;

  static constexpr int staged_bytes(int /*slabs*/) { return most_queries * Slabs * slab_bytes; }

  /// Prefetches the warp's first tile. It is called before the item's queries are known.
  template <class Sink>
  __device__ static void prefetch(const WorkItem& item, const Lists& lists, const Sink& sink) {
    TileRows<Product>::prefetch(item, item.own_tile(0), lists, sink);
  }

  template <class Sink>
  __device__ static void scan(const Comparison& comparison, const WorkItem& item,
                              const int* numbers, uint4* staged, Sink& sink) {
    const int octets = uniform(item.octets());
    const int rounds = uniform(item.rounds());
    stage_queries(staged, {comparison.operands, numbers, octets, 0, Slabs});

    for (int round = 0; round < rounds; ++round) {
      const int tile = item.own_tile(round);
      const bool idle = uniform(tile >= item.last_tile) != 0;
      // Even a warp with no tile takes the first round, because that round has a barrier.
      if (idle && round > 0) return;
      const TileRows<Product> rows(item, {tile}, lane_rows, comparison.lists, sink);
      const Product product(comparison, item, rows.places);
      const auto start = product.start(item, rows.places, Sink::wants_best);
      Slab slabs[Slabs];
#pragma unroll
      for (int s = 0; s < Slabs; ++s) {
        const int column = rows.first_column(s, s == Slabs - 1);
        slabs[s] = product.convert(rows.fetch(product, column).rows, column);
      }
      TileRows<Product>::prefetch(item, item.own_tile(round + 1), comparison.lists, sink);
      if (round == 0) await_queries();
      if (idle) return;
      sweep(slabs, start, staged, octets, [&](int first, const Scores<Sum>(&sums)[step]) {
        hand_over<step>([&](int o) { return product.finish(sums[o]); }, item, {tile}, first, sink);
      });
      sink.finish_tile(item, tile);
    }
  }

 private:
  /// Multiplies the tile by every octet, `step` octets at a time. The last step may go past the
  /// last octet, and no sink keeps those sums.
  template <class Take>
  __device__ static void sweep(const Slab (&slabs)[Slabs], const Scores<Sum>& start,
                               const uint4* staged, int octets, const Take& take) {
    const uint4* own = in_register(staged + lane_id());
    // A step's first fragments are loaded while the sums of the previous step are examined.
    uint4 ahead[Slabs];
    const auto load_ahead = [&](int o) {
#pragma unroll
      for (int s = 0; s < Slabs; ++s) ahead[s] = own[(o * Slabs + s) * staged_slab];
    };
    load_ahead(0);
#pragma unroll 1
    for (int first = 0; first < octets; first += step) {
      Scores<Sum> sums[step];
#pragma unroll
      for (int o = 0; o < step; ++o) {
        sums[o] = start;
#pragma unroll
        for (int s = 0; s < Slabs; ++s) multiply<Operand>(sums[o], slabs[s], ahead[s]);
        load_ahead(o + 1 < step ? first + o + 1 : min(first + step, octets - 1));
      }
      take(first, sums);
    }
  }
};

/// What the tiles for wide rows share. Their sums stay in registers while the slabs of the rows
/// pass, and shared memory holds a panel of up to `PanelSlabs` slabs of the item's queries.
template <int MostQueries, int PanelSlabs>
struct WideTiles {
  static constexpr int most_queries = MostQueries;

  static constexpr int staged_bytes(int slabs) {
    return most_queries * (slabs < PanelSlabs ? slabs : PanelSlabs) * slab_bytes;
  }

  template <class Sink>
  __device__ static void prefetch(const WorkItem& /*item*/, const Lists& /*lists*/,
                                  const Sink& /*sink*/) {}

  /// Calls `use(first_slab, panel_slabs)` for each panel of a round. If the panel is not yet in
  /// shared memory, it first calls `stage` with the same arguments. If there is only one panel, it
  /// stays there for every round.
  template <class Stage, class Use>
  __device__ __forceinline__ static void for_each_panel(int round, int slabs, const Stage& stage,
                                                        const Use& use) {
    for (int first_slab = 0; first_slab < slabs; first_slab += PanelSlabs) {
      const int panel = min(PanelSlabs, slabs - first_slab);
      if (round == 0 || slabs > PanelSlabs) {
        if (slabs > PanelSlabs) __syncthreads();
        stage(first_slab, panel);
      }
      use(first_slab, panel);
    }
  }
};

/// The tiles for wide rows on any GPU. Each warp takes a whole tile, against up to 64 queries.
template <class ProductType>
struct Streamed : WideTiles<ProductType::most_queries(most_resident_slabs + 1),
                            ProductType::streams_book ? 8 : most_panel_slabs> {
  using Product = ProductType;
  using Operand = typename Product::Operand;
  static constexpr int threads = scan_threads;
  static constexpr int most_octets = Streamed::most_queries / octet;
  /// Octets are multiplied this many at a time with no branch between them, so that one's fragment
  /// is loaded during another's products.
  static constexpr int step = most_octets % 4 == 0 ? 4 : 2;
  static constexpr int blocks_per_multiprocessor = 2;

  template <class Sink>
  __device__ static void scan(const Comparison& comparison, const WorkItem& item,
                              const int* numbers, uint4* staged, Sink& sink) {
    const int octets = uniform(item.octets());
    const int rounds = uniform(item.rounds());
    const int slabs = slabs_in(comparison.operands.stride());
    const auto stage = [&](int first_slab, int panel) {
      stage_queries(staged, {comparison.operands, numbers, octets, first_slab, panel});
      await_queries();
    };
    for (int round = 0; round < rounds; ++round) {
      const int tile = item.own_tile(round);
      const bool idle = uniform(tile >= item.last_tile) != 0;
      const WideRows<Product> rows(item, {tile}, lane_rows, comparison.lists, sink);
      const Product product(comparison, item, rows.places);
      auto next = rows.fetch(product, rows.first_column(0, Product::streams_book));
      Scores<typename Product::Sum> sums[most_octets];
      sums[0] = product.start(item, rows.places, Sink::wants_best);
#pragma unroll
      for (int o = 1; o < most_octets; ++o) sums[o] = sums[0];

      Streamed::for_each_panel(round, slabs, stage, [&](int first_slab, int panel) {
        if (idle && !Product::streams_book) return;
#pragma unroll 1
        for (int s = 0; s < panel; ++s) {
          if constexpr (Product::streams_book) product.advance(first_slab + s, slabs);
          const Slab slab = product.convert(next.rows, rows.first_column(first_slab + s, true));
          next = rows.fetch(product, rows.first_column(first_slab + s + 1, true));
#pragma unroll
          for (int o = 0; o < most_octets; ++o) {
            if (o > 0 && o % step == 0 && o >= octets) break;
            multiply<Operand>(sums[o], slab, staged[(o * panel + s) * staged_slab + lane_id()]);
          }
        }
      });
      if (idle) continue;
      hand_over<most_octets>([&](int o) { return product.finish(sums[o]); }, item, {tile}, 0, sink);
      sink.finish_tile(item, tile);
    }
  }
};

/// Calls `use` with the tiles for rows of this many slabs.
template <class Product, bool Many, class Use>
void visit_tiles(int slabs, const Use& use) {
  static_assert(most_resident_slabs == 4);
  switch (slabs) {
    case 1: return use(Resident<Product, 1, Many>{});
    case 2: return use(Resident<Product, 2, Many>{});
    case 3: return use(Resident<Product, 3, Many>{});
    case 4: return use(Resident<Product, 4, Many>{});
    default: return use(Streamed<Product>{});
  }
}

}  // namespace halfnn::kernels::gpu
