// Selects each query's best k survivors, with one team for each query.
#include "cuda/runtime/chain.cuh"
#include "cuda/select/rescore.cuh"
#include "cuda/select/select.cuh"
#include "cuda/select/selection.hpp"

namespace halfnn::kernels::gpu {
namespace {

template <class Team>
__global__ __launch_bounds__(Team::size* Team::per_block) void select_kernel(Survivors survivors,
                                                                             int queries,
                                                                             Results results,
                                                                             int* overflowed) {
  __shared__ Held<Team> all_held[Team::per_block];
  __shared__ typename Team::Shared shared;
  take_turn();
  const int first = blockIdx.x * Team::per_block;
  const int team = threadIdx.x / Team::size;
  int count = first + team < queries ? survivors.counts[first + team] : 0;
  if (count > survivors.capacity) {
    if (threadIdx.x % Team::size == 0) *overflowed = 1;
    count = 0;
  }
  const Hit* hits = survivors.hits + std::int64_t{first + team} * survivors.capacity;
  hold_best(all_held[team], shared, hits, count, results.k);
  __syncthreads();
  write_held(all_held, first, min(Team::per_block, queries - first), results, blockDim.x);
}

constexpr int few_queries = 16;  ///< The queries in a block of `select_few_kernel`.
constexpr int sorting_lanes = 8;

/// The number of blocks of `select_few_kernel` that a multiprocessor has threads for.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000 || __CUDA_ARCH__ == 1030
constexpr int full_blocks = 4;
#else
constexpr int full_blocks = 3;
#endif

/// Copies a superset of the k best survivors to `best`, and pads it to `Room` hits. The whole warp
/// must call this.
template <int Room>
__device__ void narrow(Hit* best, Held<WarpTeam<2>>& held, const Hit* hits, int count, int k) {
  const auto for_each_key = cached_keys(count, [&](int i) { return hits[i].key; });
  const std::uint32_t limit =
      count <= Room ? ~0U : warp_threshold<std::uint32_t>(for_each_key, k, Room);
  int size = 0;
  for (int i = lane_id(); i - lane_id() < count; i += warp_size) {
    const bool keep = i < count && hits[i].key <= limit;
    const unsigned keeping = __ballot_sync(all_lanes, keep);
    const int at = size + lanes_before(keeping);
    if (keep && at < Room) best[at] = hits[i];
    size += __popc(keeping);
  }
  if (size > Room) {  // Ties let too many through, so a sort must choose among them.
    WarpTeam<2>::Shared none;
    hold_best(held, none, hits, count, k);
    size = k;
    if (lane_id() < size) best[lane_id()] = held.hits[lane_id()];
  }
  if (lane_id() >= size && lane_id() < Room) best[lane_id()] = placeholder(0);
}

/// Selects for k up to 32. A warp narrows down each query's survivors, and then eight lanes sort
/// what is left. A block writes its results together, in whole cache lines, since they may be
/// crossing the bus. Those writes are slow enough to hide much of the rescoring, so this kernel
/// does that too.
template <int Items, bool Rescores>
__global__ __launch_bounds__(
    few_queries* warp_size,
    Rescores ? 2
             : full_blocks) void select_few_kernel(const __grid_constant__ Comparison comparison,
                                                   Survivors survivors, Results results,
                                                   int* overflowed) {
  const auto queries = static_cast<int>(comparison.queries.count);
  constexpr int room = Items * sorting_lanes;
  using Sort = cub::WarpMergeSort<Hit, Items, sorting_lanes>;
  __shared__ Hit best[few_queries][room];
  __shared__ Held<WarpTeam<2>> held[few_queries];
  static_assert(sizeof(typename Sort::TempStorage) <= sizeof held[0]);
  const int first = blockIdx.x * few_queries;
  take_turn();

  const int query = first + warp_id();
  int count = 0;
  if constexpr (Rescores) {
    count = rescore_queries<few_queries>(comparison, results.k, survivors);
  } else if (query < queries) {
    count = survivors.counts[query];
  }
  if (count > survivors.capacity) {
    if (lane_id() == 0) *overflowed = 1;
    count = 0;
  }
  narrow<room>(best[warp_id()], held[warp_id()],
               survivors.hits + std::int64_t{query} * survivors.capacity, count, results.k);
  __syncthreads();

  if (const int team = threadIdx.x / sorting_lanes; team < few_queries) {
    Hit* share = best[team] + threadIdx.x % sorting_lanes * Items;
    Hit own[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) own[i] = share[i];
    Sort(reinterpret_cast<typename Sort::TempStorage&>(held[team])).Sort(own, Nearer{});
#pragma unroll
    for (int i = 0; i < Items; ++i) share[i] = own[i];
  }
  __syncthreads();

  if (const int i = threadIdx.x / results.k; i < min(few_queries, queries - first)) {
    write_result(results, first + i, threadIdx.x % results.k, best[i][threadIdx.x % results.k]);
  }
}

/// Launches the smallest of the teams that holds k.
template <class Team, class... Larger>
void launch(Survivors survivors, int queries, Results results, int* overflowed, Chain chain) {
  if constexpr (sizeof...(Larger) == 0) {
    static_assert(most_k_of<Team> == most_block_k);
  } else if (results.k > most_k_of<Team>) {
    return launch<Larger...>(survivors, queries, results, overflowed, chain);
  }
  launch_in(chain, "selecting the nearest rows", select_kernel<Team>,
            {ceil_div(queries, Team::per_block), Team::size * Team::per_block}, survivors, queries,
            results, overflowed);
}

}  // namespace

void select_best(const Comparison& comparison, Survivors survivors, bool candidates,
                 Results results, int* overflowed, Chain chain) {
  const auto queries = static_cast<int>(comparison.queries.count);
  if (results.k > warp_size) {
    if (candidates) rescore(comparison, results.k, survivors, chain);
    return launch<WarpTeam<3>, WarpTeam<5>, WarpTeam<7>, WarpTeam<9>, BlockTeam<128, 5>,
                  BlockTeam<256, 5>, BlockTeam<256, 9>>(survivors, queries, results, overflowed,
                                                        chain);
  }
  const bool fewest = results.k <= 2 * sorting_lanes;
  const auto kernel = candidates
                          ? (fewest ? select_few_kernel<2, true> : select_few_kernel<4, true>)
                          : (fewest ? select_few_kernel<2, false> : select_few_kernel<4, false>);
  launch_in(chain, "selecting the nearest rows", kernel,
            {ceil_div(queries, few_queries), few_queries * warp_size}, comparison, survivors,
            results, overflowed);
}

}  // namespace halfnn::kernels::gpu
