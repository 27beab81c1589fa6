// The kernels that end a search of bit codes, after a batch's scan or after a sweep.
#include "cuda/bits/sift.cuh"
#include "cuda/finish/finisher.cuh"
#include "cuda/runtime/chain.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int most_batch_threads = 128;

template <class Team>
__global__ __launch_bounds__(most_batch_threads,
                             8) void batch_kernel(const __grid_constant__ Estimator estimator,
                                                  const __grid_constant__ Finish finish,
                                                  const __grid_constant__ Deferred deferred) {
  __shared__ FinishProgress progress;
  __shared__ Held<Team> held;
  take_turn();
  const Survivors& survivors = finish.survivors;
  const int count = survivors.counts[blockIdx.x];
  if (count <= survivors.capacity) {
    const Hit* hits = survivors.hits + std::int64_t{blockIdx.x} * survivors.capacity;
    const Finisher<Team, false> finisher(estimator, finish, progress, blockIdx.x);
    const int first_stager = blockDim.x > warp_size ? warp_size : 0;
    if (threadIdx.x >= first_stager) finisher.stage_query(first_stager);
    if (warp_id() == 0) finisher.find_last(hits, count);
    if (finisher.finish(hits, count, held)) return;
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  const int slot = atomicAdd(deferred.count, 1);
  if (slot < deferred.room) {
    deferred.queries[slot] = blockIdx.x;
    finish.crews.arrivals[slot] = 0;
    if (count > survivors.capacity) survivors.counts[blockIdx.x] = -survivors.capacity;
    atomicAdd(&deferred.signals->retried, 1);
  } else {
    survivors.counts[blockIdx.x] = survivors.capacity + 1;
    deferred.signals->overflowed = 1;
  }
}

template <class Team>
__global__ __launch_bounds__(sift_threads,
                             1) void sweep_kernel(const __grid_constant__ Estimator estimator,
                                                  const __grid_constant__ Sweep sweep,
                                                  const __grid_constant__ Finish finish) {
  __shared__ FinishProgress progress;
  __shared__ Held<Team> held;
  take_turn();
  const Crew crew = Crew::of_block(sweep, finish);
  if (!sweep.has(crew.member)) return;
  const int query = sweep.query_of(crew.member);
  const Finisher<Team, true> finisher(estimator, finish, progress, query);
  finisher.stage_query(0);
  // A query that a batch deferred for a doubt alone still has its survivors.
  const Survivors& survivors = finish.survivors;
  const Hit* hits = survivors.hits + std::int64_t{query} * survivors.capacity;
  int count = sweep.counted == nullptr ? -1 : survivors.counts[query];
  if (count < 0) {
    hits = finisher.sifted();
    count = Sieve(estimator, sweep, crew.member)
                .keep(finish.depth, finisher.sifted(), sifted_hits(finish.depth));
    __syncthreads();
  }
  if (warp_id() == 0) finisher.find_last(hits, count);
  finisher.finish(hits, count, held, crew);
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Grid grid, Chain chain, const Arguments&... arguments) {
  constexpr int unreserved_bytes = 32 << 10;
  if (grid.shared_bytes > unreserved_bytes) reserve_shared_memory(kernel, most_finish_bytes);
  launch_in(chain, "reranking rows", kernel, grid, arguments...);
}

}  // namespace

void finish_batch(const Estimator& estimator, const Finish& finish, const Deferred& deferred,
                  int threads, Chain chain) {
  static_assert(most_k_of<WarpTeam<5>> == most_finish_k);
  launch(finish.results.k <= most_k_of<WarpTeam<2>> ? batch_kernel<WarpTeam<2>>
                                                    : batch_kernel<WarpTeam<5>>,
         {finish.queries.count, threads, finish_bytes(finish.queries.dim, finish.depth, false)},
         chain, estimator, finish, deferred);
}

void finish_sweep(const Estimator& estimator, const Sweep& sweep, const Finish& finish,
                  Chain chain) {
  const int blocks = sweep.counted == nullptr ? sweep.members : Crews::blocks_for(sweep.members);
  launch(finish.results.k <= most_k_of<WarpTeam<2>> ? sweep_kernel<WarpTeam<2>>
                                                    : sweep_kernel<WarpTeam<5>>,
         {blocks, sift_threads, finish_bytes(finish.queries.dim, finish.depth, true)}, chain,
         estimator, sweep, finish);
}

}  // namespace halfnn::kernels::gpu
