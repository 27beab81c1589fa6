// Lays out the visitors of a large batch, cuts its work items, and sets the visitors' limits.
#include "cuda/bits/estimates.cuh"
#include "cuda/runtime/chain.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 256;

/// One list's part of a pass. Items that share visitors are neighbours, and so share a cache.
struct ListShare {
  int first_item;
  int first_visitor;
  int octets;
  int own_tiles;  ///< The tiles that the pass reads of the list itself.
  int tiles;      ///< Those, and the ones of its second list.

  __device__ int parts(const ItemShape& shape) const { return ceil_div(octets, shape.octets); }
};

/// Takes `own` places for each lane from a counter, and returns this lane's first.
__device__ int claim(int* counter, int own) {
  const int so_far = running_sum(own);
  const int first = lane_id() == warp_size - 1 ? atomicAdd(counter, so_far) : 0;
  return __shfl_sync(all_lanes, first, warp_size - 1) + so_far - own;
}

__device__ void write_items(const ListShare (&shares)[warp_size], const ProbedLists& probed,
                            const ItemShape& shape, CodeItem* items) {
  const ListShare& last = shares[warp_size - 1];
  const int end = last.first_item + last.parts(shape) * last.tiles;
  for (int item = shares[0].first_item + threadIdx.x; item < end; item += threads) {
    int own = 0;
#pragma unroll
    for (int step = warp_size / 2; step > 0; step /= 2)
      own += shares[own + step].first_item <= item ? step : 0;
    const ListShare share = shares[own];
    const int tile = (item - share.first_item) % share.tiles;
    const bool is_second = tile >= share.own_tiles;
    const int list = blockIdx.x * warp_size + own + (is_second ? probed.count : 0);
    CodeItem made{CodeTile::of(probed.table[list], list,
                               (tile - (is_second ? share.own_tiles : 0)) * shape.step)};
    const int each = ceil_div(share.octets, share.parts(shape));
    const int first = (item - share.first_item) / share.tiles * each;
    made.octets = min(each, share.octets - first);
    made.first_visitor = share.first_visitor + first * octet;
    items[item] = made;
  }
}

/// Each block takes 32 lists. Their visitors and items may lie anywhere, so it claims room for
/// them.
__global__ __launch_bounds__(threads) void cut_kernel(ProbedLists probed,
                                                      const __grid_constant__ Visits visits) {
  __shared__ ListShare shares[2][warp_size];
  const int list = blockIdx.x * warp_size + lane_id();
  const bool present = warp_id() == 0 && list < probed.count;
  const int own_tiles = present ? ceil_div(probed.table[list].size, tile_rows) : 0;
  const int second_tiles = present ? probed.tiles_in(list) - own_tiles : 0;
  take_turn();
  if (warp_id() == 0) {
    const Tally tally = present ? visits.probes.tallies[list] : Tally{};
    const int count = tally.near + tally.far;
    const int first = claim(visits.visitor_count(probed.count), round_up(count, octet));
    if (present) visits.first_visitors[list] = first;
    for (int spare = first + count; spare % octet != 0; ++spare) {
      visits.visitors[spare] = {{0, 0}, 0, NAN};
      visits.roundings[spare] = 0;
    }
#pragma unroll
    for (const bool bounds : {false, true}) {
      const ItemShape& shape = bounds ? visits.bound_shape : visits.main_shape;
      ListShare share{0, first, ceil_div(bounds ? tally.near : count, octet),
                      ceil_div(own_tiles, shape.step)};
      share.tiles = share.own_tiles + ceil_div(second_tiles, shape.step);
      share.first_item =
          claim(visits.item_count(probed.count, bounds), share.parts(shape) * share.tiles);
      shares[bounds][lane_id()] = share;
    }
  }
  __syncthreads();
  write_items(shares[true], probed, visits.bound_shape, visits.bound_items);
  write_items(shares[false], probed, visits.main_shape, visits.main_items);
}

/// Each thread makes the visitor of one pair. All help to empty the groups.
__global__ __launch_bounds__(threads) void visitor_kernel(
    const __grid_constant__ Estimator estimator, const __grid_constant__ Visits visits) {
  take_turn();
  const std::int64_t quads = std::int64_t{visits.queries} * visits.groups.per_query / 4;
  for (std::int64_t i = thread_in_grid(); i < quads; i += std::int64_t{gridDim.x} * threads) {
    reinterpret_cast<uint4*>(visits.groups.costs)[i] = {~0U, ~0U, ~0U, ~0U};
  }
  const auto pair = static_cast<int>(thread_in_grid());
  if (pair >= visits.queries * visits.probes.per_query) return;
  const Probe probe = visits.probes.pairs[pair];
  const int place =
      visits.first_visitors[probe.list] +
      (probe.place >= 0 ? probe.place : visits.probes.tallies[probe.list].near + ~probe.place);
  const PairTerms terms(
      estimator, pair / visits.probes.per_query,
      estimator.probed.paired ? probe.list : estimator.probed.table[probe.list].number);
  visits.visitors[place] = {estimator.queries.scalings[terms.rounding], terms.offset, FLT_MAX};
  visits.roundings[place] = terms.rounding;
  visits.probes.pairs[pair].place = place;
}

/// The groups are disjoint, so k of them at or under an estimate are k different entries at or
/// under it. Each warp takes one query.
__global__ __launch_bounds__(threads) void limit_kernel(const __grid_constant__ Visits visits,
                                                        int k, int* counts) {
  take_turn();
  const std::int64_t query = uniform(static_cast<int>(thread_in_grid() / warp_size));
  if (query >= visits.queries) return;
  const std::uint32_t* costs = visits.groups.costs + query * visits.groups.per_query;
  const std::uint32_t kth =
      warp_kth(cached_keys<10>(visits.groups.per_query, [&](int i) { return costs[i]; }), k);
  if (lane_id() == 0) counts[query] = 0;
  if (kth == ~0U) return;
  const float bound = from_ordered_bits(kth);
  for (int i = lane_id(); i < visits.probes.per_query; i += warp_size) {
    Visitor& visitor =
        visits.visitors[visits.probes.pairs[query * visits.probes.per_query + i].place];
    // The limit allows for the rounding of a sum with the offset.
    visitor.limit =
        fminf(bound - visitor.offset + 0x1p-22F * (fabsf(bound) + fabsf(visitor.offset)), FLT_MAX);
  }
}

}  // namespace

void group_visitors(const Estimator& estimator, const Visits& visits, Chain chain) {
  constexpr std::string_view doing = "grouping queries by list";
  launch_in(chain, doing, cut_kernel, {ceil_div(estimator.probed.count, warp_size), threads},
            estimator.probed, visits);
  launch_in(chain, doing, visitor_kernel,
            {ceil_div(visits.queries * visits.probes.per_query, threads), threads}, estimator,
            visits);
}

void limit_visitors(const Visits& visits, int k, Survivors survivors, Chain chain) {
  launch_in(chain, "setting bounds", limit_kernel,
            {ceil_div(visits.queries, threads / warp_size), threads}, visits, k, survivors.counts);
}

}  // namespace halfnn::kernels::gpu
