// Selects each query's best k survivors, with one team for each query.
#include "runtime.hpp"
#include "select.cuh"

namespace halfnn::kernels::gpu {
namespace {

template <class Team>
__global__ __launch_bounds__(Team::size* Team::per_block) void select_kernel(Survivors survivors,
                                                                             int queries,
                                                                             Results results,
                                                                             int* overflowed) {
  __shared__ Held<Team> all_held[Team::per_block];
  __shared__ typename Team::Shared shared;
  const auto query = static_cast<int>(thread_in_grid() / Team::size);
  if (query >= queries) return;
  const int count = survivors.counts[query];
  if (count > survivors.capacity) {
    if (threadIdx.x % Team::size == 0) *overflowed = 1;
    return;
  }
  const Hit* hits = survivors.hits + std::int64_t{query} * survivors.capacity;
  select_hits<Team>(all_held[threadIdx.x / Team::size], shared, hits, count, results, query);
}

/// Launches the smallest of the teams that holds k.
template <class Team, class... Larger>
void launch(Survivors survivors, int queries, Results results, int* overflowed,
            cudaStream_t stream) {
  if constexpr (sizeof...(Larger) == 0) {
    static_assert(most_k_of<Team> == most_block_k);
  } else if (results.k > most_k_of<Team>) {
    return launch<Larger...>(survivors, queries, results, overflowed, stream);
  }
  select_kernel<Team>
      <<<ceil_div(queries, Team::per_block), Team::size * Team::per_block, 0, stream>>>(
          survivors, queries, results, overflowed);
  check_launch("selecting the nearest rows");
}

}  // namespace

void select_best(Survivors survivors, int queries, Results results, int* overflowed,
                 cudaStream_t stream) {
  launch<WarpTeam<2>, WarpTeam<5>, BlockTeam<128, 5>, BlockTeam<256, 9>>(
      survivors, queries, results, overflowed, stream);
}

}  // namespace halfnn::kernels::gpu
