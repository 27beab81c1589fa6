// Scores rows against every centroid on tensor cores, and keeps each row's best two.
//
// The centroids take the place of the scan's queries. A block keeps its rows while all the
// centroids pass, so a row's standing is only ever changed by one thread.
#include <algorithm>

#include "cuda/edit/centroids.hpp"
#include "cuda/runtime/calls.hpp"
#include "cuda/scan/sinks.cuh"
#include "cuda/scan/tiles.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr unsigned place_bits = 0xff;

class FramedProduct : public RawProduct<Half> {
 public:
  using Score = float;

  __device__ FramedProduct(const Comparison& /*comparison*/, const WorkItem& item,
                           const LaneRows& /*rows*/)
      : RawProduct(item) {}

  __device__ static const void* term_of(const WorkItem& /*item*/, int /*row*/) { return nullptr; }
  __device__ Scores<float> start(const WorkItem& /*item*/, const LaneRows& /*rows*/,
                                 bool /*best*/) const {
    return {};
  }
  __device__ Scores<float> finish(const Scores<float>& sums) const { return sums; }
};

/// Keeps each row's best two scores. The lowest bits of a score are replaced by its centroid's
/// place in the work item, so that a maximum carries its centroid along.
class StandingSink : public PlainSink {
 public:
  static constexpr bool wants_best = true;

  __device__ StandingSink(Standing* standings, const float* biases)
      : standings_(standings), biases_(biases) {
    clear();
  }

  __device__ void take(const WorkItem& /*item*/, TilePart /*part*/, int o,
                       const Scores<float>& scores) {
    const float2 biases = *reinterpret_cast<const float2*>(biases_ + own_query(o));
#pragma unroll
    for (int i = 0; i < 2 * lane_rows; ++i) {
      const float score = scores.of(i / 2, i % 2) + (i % 2 == 0 ? biases.x : biases.y);
      const unsigned place = own_query(o) + i % 2;
      admit(i / 2, __uint_as_float((__float_as_uint(score) & ~place_bits) | place));
    }
  }

  __device__ void finish_tile(const WorkItem& item, int tile) {
    // The four lanes that share eight rows merge their best scores, and then each lane writes the
    // standings of two of the rows.
    float2 own[2];
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
#pragma unroll
      for (int offset = 1; offset <= 2; offset *= 2) {
        seconds_[i] = fmaxf(seconds_[i], __shfl_xor_sync(all_lanes, seconds_[i], offset));
        admit(i, __shfl_xor_sync(all_lanes, bests_[i], offset));
      }
      if (i < 2 || i / 2 == fragment_quarter()) own[i % 2] = {bests_[i], seconds_[i]};
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int row = row_at(item, tile, 2 * fragment_quarter() + i);
      if (row >= item.size) continue;
      const Standing old = item.first_pair == 0 ? Standing{-FLT_MAX, -FLT_MAX, 0} : standings_[row];
      const int list = item.first_pair + (__float_as_uint(own[i].x) & place_bits);
      standings_[row] = {fmaxf(old.best, own[i].x),
                         fmaxf(fmaxf(old.second, own[i].y), fminf(old.best, own[i].x)),
                         own[i].x > old.best ? list : old.list};
    }
    clear();
  }

 private:
  __device__ void admit(int i, float score) {
    seconds_[i] = fmaxf(seconds_[i], fminf(bests_[i], score));
    bests_[i] = fmaxf(bests_[i], score);
  }

  __device__ void clear() {
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) bests_[i] = seconds_[i] = -FLT_MAX;
  }

  Standing* standings_;
  const float* biases_;
  float bests_[lane_rows];
  float seconds_[lane_rows];
};

template <class Tiles>
__global__ __launch_bounds__(scan_threads,
                             2) void standing_kernel(const __grid_constant__ Comparison comparison,
                                                     Rows rows, const float* biases, int tiles_each,
                                                     Standing* standings) {
  static_assert(Tiles::most_queries <= place_bits + 1);
  __shared__ int numbers[Tiles::most_queries];
  __shared__ __align__(8) float own_biases[Tiles::most_queries];
  StandingSink sink(standings, own_biases);
  const List list{.rows = rows.data, .size = static_cast<int>(rows.count)};
  const auto centroids = static_cast<int>(comparison.operands.count);
  for (int first = 0; first < centroids; first += Tiles::most_queries) {
    const int count = min(Tiles::most_queries, centroids - first);
    __syncthreads();
    for (int place = own_place(scan_threads); place < count; place += scan_threads) {
      numbers[place] = first + place;
      __pipeline_memcpy_async(own_biases + place, biases + first + place, sizeof(float));
    }
    __syncwarp();
    const Slice slice{0, static_cast<int>(blockIdx.x) * tiles_each, first,
                      static_cast<std::uint16_t>(tiles_each), static_cast<std::uint16_t>(count)};
    Tiles::scan(comparison, WorkItem::over(list, slice, {.ahead = false}, 0), numbers,
                dynamic_memory, sink);
  }
}

}  // namespace

void find_standings(Rows rows, PlainCentroids centroids, Standing* standings, int multiprocessors,
                    cudaStream_t stream) {
  const auto tiles = static_cast<int>(ceil_div(rows.count, tile_rows));
  const int tiles_each =
      std::min(round_up(ceil_div(tiles, 2 * multiprocessors), tiles_per_round), 64);
  const Comparison comparison{.operands = centroids.rows, .lists = {.dim = rows.dim}};
  const int slabs = slabs_in(rows.stride());
  visit_tiles<FramedProduct, true>(slabs, [&]<class Tiles>(Tiles) {
    reserve_shared_memory(standing_kernel<Tiles>, Tiles::staged_bytes(INT_MAX));
    standing_kernel<Tiles>
        <<<ceil_div(tiles, tiles_each), scan_threads, Tiles::staged_bytes(slabs), stream>>>(
            comparison, rows, centroids.biases, tiles_each, standings);
  });
  check_launch("assigning rows");
}

}  // namespace halfnn::kernels::gpu
