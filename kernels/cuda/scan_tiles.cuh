// The tensor-core products of the scan.
//
// A warp loads 64 rows from global memory straight into fragments, and multiplies them by the
// block's queries in shared memory, eight at a time. So a row is read once for up to 256 queries,
// and a list with few queries wastes at most seven. A dot product does not depend on the order of
// its terms, so a lane takes 16 consecutive bytes of a slab, of rows and queries alike, in place of
// the scattered words that `mma.sync` describes.
#pragma once

#include "scan_item.cuh"
#include "traits.cuh"

namespace halfnn::kernels::gpu {

/// `mma.sync` takes 16 rows, so a tile is four bands, and a lane has two rows in each.
inline constexpr int bands = tile_rows / 16;
inline constexpr int lane_rows = 2 * bands;

/// A lane's scores of its eight rows against two queries of an octet.
template <class T>
struct Scores {
  using Score = typename Traits<T>::Score;
  Score fragments[bands][4];

  __device__ Score of(int row, int column) const {
    return fragments[row / 2][row % 2 * 2 + column];
  }

  __device__ Score best(int column) const {
    Score best = of(0, column);
#pragma unroll
    for (int row = 1; row < lane_rows; ++row) best = max(best, of(row, column));
    return best;
  }
};

/// One slab of a tile, as the A operands of two products per band.
struct Slab {
  uint4 fragments[bands][2];
};

/// Where a lane's rows of one tile lie. Absent rows read as zeros and score `no_score`.
template <class T>
class TileRows {
 public:
  template <class Sink>
  __device__ TileRows(const WorkItem& item, int tile, int stride, const Sink& sink)
      : base_(item.rows), stride_(stride) {
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      const int row = sink.row_at(item, tile, i);
      rows_[i] = tile < item.last_tile && row < item.size ? row : -1;
    }
  }

  /// What the products start from, so that they end as scores.
  __device__ Scores<T> biases(const WorkItem& item) const {
    Scores<T> biases;
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      const auto bias =
          rows_[i] < 0 ? Traits<T>::no_score : Traits<T>::bias(__ldg(item.norms + rows_[i]));
      biases.fragments[i / 2][i % 2 * 2] = bias;
      biases.fragments[i / 2][i % 2 * 2 + 1] = bias;
    }
    return biases;
  }

  __device__ Slab load(int slab) const {
    const int offset = slab * slab_bytes + fragment_quarter() * sizeof(uint4);
    Slab loaded;
#pragma unroll
    for (int band = 0; band < bands; ++band) {
      const uint4 upper = load(rows_[2 * band], offset);
      const uint4 lower = load(rows_[2 * band + 1], offset);
      loaded.fragments[band][0] = {upper.x, lower.x, upper.y, lower.y};
      loaded.fragments[band][1] = {upper.z, lower.z, upper.w, lower.w};
    }
    return loaded;
  }

 private:
  __device__ uint4 load(int row, int offset) const {
    if (row < 0 || offset >= stride_) return {};
    return __ldg(reinterpret_cast<const uint4*>(base_ + std::int64_t{row} * stride_ + offset));
  }

  const std::byte* base_;
  int stride_;
  int rows_[lane_rows];
};

/// out = start + slab * queries
template <class T>
__device__ void multiply(Scores<T>& out, const Slab& slab, uint4 queries, const Scores<T>& start) {
#pragma unroll
  for (int b = 0; b < bands; ++b) {
    Traits<T>::multiply(out.fragments[b], slab.fragments[b][0], queries.x, queries.y,
                        start.fragments[b]);
  }
#pragma unroll
  for (int b = 0; b < bands; ++b) {
    Traits<T>::multiply(out.fragments[b], slab.fragments[b][1], queries.z, queries.w,
                        out.fragments[b]);
  }
}

/// For narrow rows: the whole tile stays in registers while all the item's queries pass.
template <class T, int Slabs>
struct Resident {
  static constexpr int most_queries = queries_per_item(Slabs);
  static constexpr int blocks_per_multiprocessor = Slabs <= 2 ? 3 : 2;

  static constexpr int staged_bytes(int /*slabs*/) { return most_queries * Slabs * slab_bytes; }

  template <class Sink>
  __device__ static void scan(const WorkItem& item, const Rows& queries, const int* numbers,
                              uint4* staged, Sink& sink) {
    const int octets = item.octets();
    stage_queries(staged, queries, numbers, octets, 0, Slabs);

    Slab slabs[Slabs];
    Scores<T> biases;
    const auto load = [&](int tile) {
      const TileRows<T> rows(item, tile, static_cast<int>(queries.stride()), sink);
#pragma unroll
      for (int s = 0; s < Slabs; ++s) slabs[s] = rows.load(s);
      biases = rows.biases(item);
    };
    int tile = item.first_tile + item.own_tile_offset();
    load(tile);
    await_queries();

    while (tile < item.last_tile) {
      const uint4* fragment = staged + lane_id();
#pragma unroll 1
      for (int o = 0; o < octets; ++o, fragment += Slabs * warp_size) {
        Scores<T> scores;
        multiply(scores, slabs[0], fragment[0], biases);
#pragma unroll
        for (int s = 1; s < Slabs; ++s) multiply(scores, slabs[s], fragment[s * warp_size], scores);
        sink.take(item, tile, o, scores);
      }
      tile += scan_warps;
      if (tile < item.last_tile) load(tile);
    }
  }
};

/// For wide rows: the scores of 64 queries stay in registers while the tile's slabs pass. Queries
/// wider than a panel are staged again for each round of tiles.
template <class T>
struct Streamed {
  static constexpr int most_queries = queries_per_item(most_resident_slabs + 1);
  static constexpr int most_octets = most_queries / octet;
  static constexpr int blocks_per_multiprocessor = 2;
  static constexpr int panel_slabs = 16;

  static constexpr int staged_bytes(int slabs) {
    return most_queries * (slabs < panel_slabs ? slabs : panel_slabs) * slab_bytes;
  }

  template <class Sink>
  __device__ static void scan(const WorkItem& item, const Rows& queries, const int* numbers,
                              uint4* staged, Sink& sink) {
    const int octets = item.octets();
    const int slabs = slabs_in(queries.stride());
    for (int round = item.first_tile; round < item.last_tile; round += scan_warps) {
      const int tile = round + item.own_tile_offset();
      const TileRows<T> rows(item, tile, static_cast<int>(queries.stride()), sink);
      Slab next = rows.load(0);
      Scores<T> scores[most_octets];
      scores[0] = rows.biases(item);
#pragma unroll
      for (int o = 1; o < most_octets; ++o) scores[o] = scores[0];

      for (int first_slab = 0; first_slab < slabs; first_slab += panel_slabs) {
        const int panel = min(panel_slabs, slabs - first_slab);
        if (round == item.first_tile || slabs > panel_slabs) {
          __syncthreads();
          stage_queries(staged, queries, numbers, octets, first_slab, panel);
          await_queries();
        }
        if (tile >= item.last_tile) continue;
#pragma unroll 1
        for (int s = 0; s < panel; ++s) {
          const Slab slab = next;
          next = rows.load(first_slab + s + 1);
#pragma unroll
          for (int o = 0; o < most_octets; ++o) {
            if (o >= octets) break;
            multiply(scores[o], slab, staged[(o * panel + s) * warp_size + lane_id()], scores[o]);
          }
        }
      }
      if (tile >= item.last_tile) continue;
#pragma unroll
      for (int o = 0; o < most_octets; ++o) {
        if (o < octets) sink.take(item, tile, o, scores[o]);
      }
    }
  }
};

}  // namespace halfnn::kernels::gpu
