// The sweep of a few queries over their own lists, with one warp for each tile.
//
// With only one query to multiply, its eight planes take the places of eight queries.
#include "cuda/bits/sift.cuh"
#include "cuda/runtime/chain.cuh"
#include "cuda/shortlist/choice.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 128;

__global__ void number_kernel(const __grid_constant__ Sweep sweep, ProbedLists probed) {
  take_turn();
  const auto member = static_cast<int>(thread_in_grid() / warp_size);
  if (member >= sweep.members) return;
  number_tiles(probed, sweep.lists_of(sweep.query_of(member)), sweep.probes, sweep.first_tiles_of(member));
}

/// Returns the last probe whose first tile is at or before `tile`. The whole warp searches.
__device__ int probe_holding(int tile, const int* first_tiles, int probes) {
  int first = 0;
  for (int count = probes; count > 1;) {
    const int step = ceil_div(count, warp_size);
    const int own = lane_id() * step;
    const int passed = __popc(__ballot_sync(all_lanes, own < count && first_tiles[first + own] <= tile)) - 1;
    first += passed * step;
    count = min(step, count - passed * step);
  }
  return first;
}

/// Returns the products of each of this lane's rows with two planes of the query.
__device__ Scores<int> multiply(const Estimator& estimator, const CodeTile& tile, int rounding) {
  const int blocks = estimator.queries.words / 4;
  const auto* plane = reinterpret_cast<const uint4*>(estimator.queries.planes) + (std::int64_t{rounding} * fine_planes + fragment_row()) * blocks;
  int places[lane_rows];
  tile.find_places(places);
  Scores<int> sums = {};
#pragma unroll 1
  for (int bit = planes_in_entry(estimator) - 1; bit >= 0; --bit) {
#pragma unroll
    for (int i = 0; i < 4 * bands; ++i) sums.fragments[i / 4][i % 4] *= 2;
#pragma unroll 1
    for (int block = fragment_quarter(); block - fragment_quarter() < blocks; block += 4) {
      uint4 rows[lane_rows];
#pragma unroll
      for (int i = 0; i < lane_rows; ++i) {
        rows[i] = __ldg(reinterpret_cast<const uint4*>(tile.code_at(places[i])) + bit * blocks + min(block, blocks - 1));
      }
      const uint4 query = block < blocks ? plane[block] : uint4{};
#pragma unroll
      for (int b = 0; b < bands; ++b) {
        const uint4 upper = rows[2 * b];
        const uint4 lower = rows[2 * b + 1];
        count_common_bits(sums.fragments[b], uint4{upper.x, lower.x, upper.y, lower.y}, uint2{query.x, query.y});
        count_common_bits(sums.fragments[b], uint4{upper.z, lower.z, upper.w, lower.w}, uint2{query.z, query.w});
      }
    }
  }
  return sums;
}

/// Writes the keys of one tile. Each lane ends up with two of the rows that its four lanes share.
__device__ void sweep_tile(const Estimator& estimator, const CodeTile& tile, int query, std::uint32_t* keys) {
  tile.prefetch();
  const PairTerms pair(estimator, query, tile.list().number);
  const int entry = 2 * fragment_quarter() * octet + fragment_row();
  const RowTerms rows[] = {tile.terms_at(tile.place_of(entry)), tile.terms_at(tile.place_of(entry + octet))};
  const Scaling scaling = estimator.queries.scalings[pair.rounding];
  const Scores<int> products = multiply(estimator, tile, pair.rounding);

  const int weight = 1 << 2 * fragment_quarter();
  const int next_weight = fragment_quarter() == 3 ? -2 * weight : 2 * weight;
  int sums[lane_rows];
#pragma unroll
  for (int i = 0; i < lane_rows; ++i) sums[i] = weight * products.of(i, 0) + next_weight * products.of(i, 1);
#pragma unroll
  for (int kept = lane_rows / 2; kept >= 2; kept /= 2) {
    const bool keeps_upper = (lane_id() & kept / 2) != 0;
#pragma unroll
    for (int i = 0; i < kept; ++i) {
      const int given = __shfl_xor_sync(all_lanes, keeps_upper ? sums[i] : sums[kept + i], kept / 2);
      sums[i] = (keeps_upper ? sums[kept + i] : sums[i]) + given;
    }
  }
#pragma unroll
  for (int i = 0; i < 2; ++i) keys[entry + i * octet] = key_of(estimator, rows[i].partial(sums[i], scaling) + pair.offset);
}

__global__ __launch_bounds__(threads, 6) void sweep_kernel(const __grid_constant__ Estimator estimator,
                                                           const __grid_constant__ Sweep sweep, int warps) {
  take_turn();
  const auto member = static_cast<int>(thread_in_grid() / warp_size / warps);
  const int query = sweep.query_of(member);
  const std::int32_t* lists = sweep.lists_of(query);
  const int* first_tiles = sweep.first_tiles_of(member);
  if (lists != nullptr && lane_id() < sweep.probes) prefetch_nearby(lists + lane_id());
  for (auto tile = static_cast<int>(thread_in_grid() / warp_size % warps); tile < first_tiles[sweep.probes]; tile += warps) {
    const int probe = probe_holding(tile, first_tiles, sweep.probes);
    sweep_tile(estimator, CodeTile(estimator, lists == nullptr ? probe : lists[probe], tile - first_tiles[probe]),
               query, sweep.keys + (member * sweep.tiles_each + tile) * tile_rows);
  }
}

__global__ __launch_bounds__(sift_threads) void sift_kernel(const __grid_constant__ Estimator estimator,
                                                            const __grid_constant__ Sweep sweep, int k,
                                                            Survivors survivors) {
  take_turn();
  const int query = sweep.query_of(blockIdx.x);
  Hit* hits = survivors.hits + std::int64_t{query} * survivors.capacity;
  const int count = Sieve(estimator, sweep).keep(k, hits, survivors.capacity);
  for (int i = count + threadIdx.x; survivors.capacity == k && i < k; i += sift_threads) hits[i] = placeholder(query);
  if (threadIdx.x == 0) survivors.counts[query] = count;
}

}  // namespace

void number_sweep(const Sweep& sweep, const ProbedLists& probed, Chain chain) {
  launch_in(chain, "numbering tiles", number_kernel, {ceil_div(sweep.members * warp_size, threads), threads}, sweep, probed);
}

void sweep_bits(const Estimator& estimator, const Sweep& sweep, int warps, Chain chain) {
  const int blocks = ceil_div(warps, threads / warp_size);
  launch_in(chain, "scanning codes", sweep_kernel, {std::int64_t{sweep.members} * blocks, threads},
            estimator, sweep, blocks * (threads / warp_size));
}

void sift(const Estimator& estimator, const Sweep& sweep, int k, Survivors survivors, Chain chain) {
  launch_in(chain, "selecting the nearest codes", sift_kernel, {sweep.members, sift_threads}, estimator, sweep, k, survivors);
}

}  // namespace halfnn::kernels::gpu
