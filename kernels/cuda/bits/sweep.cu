// The sweep of a few queries over their own lists, with a few warps for each list.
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
  if (!sweep.has(member)) return;
  const int query = sweep.query_of(member);
  number_tiles(
      probed, sweep.probes, [&](int probe) { return sweep.list_of(query, probe); },
      sweep.first_tiles_of(member));
}

/// Returns the products of each of this lane's rows with two planes of the query. `planes` are the
/// four among which the lane's own lies.
template <int Blocks>
__device__ Scores<int> multiply(const Estimator& estimator, const TileReader& tile,
                                const std::uint32_t* planes) {
  const int plane = fragment_row() % 4;
  const Places places = tile.places();
  Scores<int> sums = {};
#pragma unroll 1
  for (int bit = estimator.bits - 1; bit >= 0; --bit) {
    scale(sums, 2);
    // Wider codes than these are taken four blocks at a time.
#pragma unroll 1
    for (int block = 0; block < (Blocks == 4 ? estimator.queries.blocks : Blocks);
         block += Blocks) {
      const CodeWords<Blocks> codes(tile, places, bit, 4 * block, estimator.queries.words);
      const std::uint32_t* own = planes + 16 * block + 4 * fragment_quarter();
#pragma unroll
      for (int pair = 0; pair < codes.pairs; ++pair) {
        codes.add_pair(
            sums, pair,
            *reinterpret_cast<const uint2*>(own + 32 * pair + plane / 2 * 16 + plane % 2 * 2));
      }
      if constexpr (CodeWords<Blocks>::has_lone_block)
        codes.add_lone(sums, own[32 * codes.pairs + plane]);
    }
  }
  return sums;
}

/// Writes the keys of one tile. Each lane ends up with two of the rows that its four lanes share.
template <int Blocks, bool Tests>
__device__ void sweep_tile(const Estimator& estimator, const TileReader& tile, int query,
                           const PairTerms& pair, std::uint32_t* keys) {
  const int entry = 2 * fragment_quarter() * octet + fragment_row();
  bool matches[] = {true, true};
  if constexpr (Tests) {
#pragma unroll
    for (int i = 0; i < 2; ++i) matches[i] = tile.matches(query, entry + i * octet);
    if (!__any_sync(all_lanes, matches[0] || matches[1])) {
      keys[entry] = keys[entry + octet] = ~0U;
      return;
    }
  }
  const RowTerms rows[] = {tile.terms_at(tile.place_of(entry)),
                           tile.terms_at(tile.place_of(entry + octet))};
  const Scaling scaling = estimator.queries.scalings[pair.rounding];
  const Scores<int> products = multiply<Blocks>(
      estimator, tile, estimator.queries.planes_of(pair.rounding, fragment_row() / 4));

  const int weight = 1 << 2 * fragment_quarter();
  const int next_weight = fragment_quarter() == 3 ? -2 * weight : 2 * weight;
  int sums[lane_rows];
#pragma unroll
  for (int i = 0; i < lane_rows; ++i)
    sums[i] = weight * products.of(i, 0) + next_weight * products.of(i, 1);
#pragma unroll
  for (int kept = lane_rows / 2; kept >= 2; kept /= 2) {
    const bool keeps_upper = (lane_id() & kept / 2) != 0;
#pragma unroll
    for (int i = 0; i < kept; ++i) {
      const int given =
          __shfl_xor_sync(all_lanes, keeps_upper ? sums[i] : sums[kept + i], kept / 2);
      sums[i] = (keeps_upper ? sums[kept + i] : sums[i]) + given;
    }
  }
#pragma unroll
  for (int i = 0; i < 2; ++i)
    keys[entry + i * octet] =
        matches[i] ? key_of(estimator, rows[i].partial(sums[i], scaling) + pair.offset) : ~0U;
}

__device__ void prefetch_tile(const CodeTile& tile, int stride) {
  const std::byte* first = tile.rows + std::int64_t{tile.first} * stride;
#pragma unroll 1
  for (int at = lane_id() * line_bytes; at < tile.entries * stride; at += warp_size * line_bytes)
    prefetch_line(first + at);
  if (tile.biases != nullptr && lane_id() * warp_size < tile.entries)
    prefetch_line(tile.biases + tile.first + lane_id() * warp_size);
}

/// Each list has `warps` warps. If the lists are paired, half of those take the second list.
template <int Blocks, bool Tests>
__global__ __launch_bounds__(threads, Blocks < 6 ? 6 : 5) void sweep_kernel(
    const __grid_constant__ Estimator estimator, const __grid_constant__ Sweep sweep, int warps) {
  const ProbedLists& probed = estimator.probed;
  const int blocks = ceil_div(sweep.probes * warps, threads / warp_size);
  const int member = blockIdx.x / blocks;
  const int warp = uniform(blockIdx.x % blocks * (threads / warp_size) + warp_id());
  const int probe = warp / warps;
  const int parts = probed.paired ? warps / 2 : warps;
  const bool is_second = warp % warps >= parts;
  take_turn();
  if (probe >= sweep.probes || !sweep.has(member)) return;
  const int query = sweep.query_of(member);
  const int own = sweep.list_of(query, probe);
  const int* first_tiles = sweep.first_tiles_of(member) + probe;
  const int index = is_second ? own + probed.count : own;
  const List list = probed.table[index];
  const PairTerms pair(estimator, query, probed.paired ? own : list.number);
  const int tiles = ceil_div(list.size, tile_rows);
  std::uint32_t* keys = sweep.keys + (member * sweep.tiles_each +
                                      (is_second ? first_tiles[1] - tiles : first_tiles[0])) *
                                         tile_rows;
#pragma unroll 1
  for (int tile = warp % parts; tile < tiles; tile += parts) {
    if (tile + parts < tiles && list.allowed_places == nullptr)
      prefetch_tile(CodeTile::of(list, index, tile + parts), estimator.stride);
    sweep_tile<Blocks, Tests>(estimator, {estimator, CodeTile::of(list, index, tile)}, query, pair,
                              keys + std::int64_t{tile} * tile_rows);
  }
}

template <bool Tests>
auto* sweep_kernel_for(int blocks) {
  return blocks == 1   ? sweep_kernel<1, Tests>
         : blocks == 2 ? sweep_kernel<2, Tests>
         : blocks == 3 ? sweep_kernel<3, Tests>
         : blocks == 6 ? sweep_kernel<6, Tests>
                       : sweep_kernel<4, Tests>;
}

__global__ __launch_bounds__(sift_threads) void sift_kernel(
    const __grid_constant__ Estimator estimator, const __grid_constant__ Sweep sweep, int k,
    Survivors survivors) {
  take_turn();
  const int query = sweep.query_of(blockIdx.x);
  Hit* hits = survivors.hits + std::int64_t{query} * survivors.capacity;
  const int count = Sieve(estimator, sweep, blockIdx.x).keep(k, hits, survivors.capacity);
  for (int i = count + threadIdx.x; survivors.capacity == k && i < k; i += sift_threads)
    hits[i] = placeholder(query);
  if (threadIdx.x == 0) survivors.counts[query] = count;
}

}  // namespace

void number_sweep(const Sweep& sweep, const ProbedLists& probed, Chain chain) {
  launch_in(chain, "numbering tiles", number_kernel,
            {ceil_div(sweep.members * warp_size, threads), threads}, sweep, probed);
}

void sweep_bits(const Estimator& estimator, const Sweep& sweep, int warps, Chain chain) {
  const int blocks = estimator.queries.blocks;
  const auto kernel = estimator.conditions.exist() ? sweep_kernel_for<true>(blocks)
                                                   : sweep_kernel_for<false>(blocks);
  launch_in(
      chain, "scanning codes", kernel,
      {std::int64_t{sweep.members} * ceil_div(sweep.probes * warps, threads / warp_size), threads},
      estimator, sweep, warps);
}

void sift(const Estimator& estimator, const Sweep& sweep, int k, Survivors survivors, Chain chain) {
  launch_in(chain, "selecting the nearest codes", sift_kernel, {sweep.members, sift_threads},
            estimator, sweep, k, survivors);
}

}  // namespace halfnn::kernels::gpu
