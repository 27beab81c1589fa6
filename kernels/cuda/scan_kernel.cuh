// The list-by-list scan. Resident blocks claim work items until none is left.
#pragma once

#include "runtime.hpp"
#include "scan_sinks.cuh"
#include "scan_small.cuh"
#include "scan_tiles.cuh"

namespace halfnn::kernels::gpu {

/// What a product reserves, and then the queries.
extern __shared__ uint4 dynamic_memory[];

template <class Tiles, class Sink>
__global__ __launch_bounds__(scan_threads, Tiles::blocks_per_multiprocessor) void scan_kernel(
    const __grid_constant__ Comparison comparison, const __grid_constant__ Pass pass,
    const __grid_constant__ typename Sink::Target target) {
  uint4* staged = dynamic_memory + Tiles::Product::reserved_bytes / sizeof(uint4);
  __shared__ typename Sink::Shared shared;
  // Two, so that the first warp can claim the next while the others finish this one.
  __shared__ WorkItem items[2];
  Sink sink(target, shared, comparison, pass.shape);
  Tiles::Product::prepare(comparison.lists);

  for (int turn = 0;; ++turn) {
    WorkItem& item = items[turn % 2];
    if constexpr (std::is_same_v<typename Sink::Target, SmallWork>) {
      if (threadIdx.x == 0) claim_errand(item, pass, target, comparison.lists, turn == 0);
    } else {
      if (warp_id() == 0) claim_item(item, pass, comparison.lists, Tiles::most_queries);
    }
    __syncthreads();
    if (item.queries == 0) return;

#pragma unroll
    for (int first = 0; first < Tiles::most_queries; first += scan_threads) {
      const int place = first + threadIdx.x;
      const int pair = item.first_pair + place;
      int query = -1;
      if (place < item.queries)
        query = pass.pair_queries == nullptr ? pair : pass.pair_queries[pair];
      if (place < Tiles::most_queries) sink.admit(place, query, pair);
    }
    __syncthreads();
    Tiles::scan(comparison, item, shared.numbers, staged, sink);
    sink.flush(item);
  }
}

template <class Tiles, class Sink>
void launch_scan(const Comparison& comparison, Pass pass, typename Sink::Target target,
                 int multiprocessors, cudaStream_t stream) {
  const auto kernel = scan_kernel<Tiles, Sink>;
  constexpr int reserved = Tiles::Product::reserved_bytes;
  // The limit is shared by all threads that launch this kernel, so it is always the largest.
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             reserved + Tiles::staged_bytes(INT_MAX)),
        "reserving shared memory");
  const int staged_bytes = reserved + Tiles::staged_bytes(slabs_in(comparison.operands.stride()));
  kernel<<<multiprocessors * Tiles::blocks_per_multiprocessor, scan_threads, staged_bytes,
           stream>>>(comparison, pass, target);
  check_launch("scanning lists");
}

/// Either pass of a large batch.
template <class Tiles, class Score>
void scan_batch(const Comparison& comparison, Pass pass, const ScanTarget& target,
                int multiprocessors, cudaStream_t stream) {
  if (const Groups* groups = std::get_if<Groups>(&target)) {
    launch_scan<Tiles, GroupSink<Score, Tiles::most_queries>>(comparison, pass, *groups,
                                                              multiprocessors, stream);
  } else {
    launch_scan<Tiles, SurvivorSink<Score, Tiles::most_queries>>(
        comparison, pass, std::get<Survivors>(target), multiprocessors, stream);
  }
}

/// Chooses the tiles by the rows' width, and the sink by the target.
template <class Product>
void scan_with(const Comparison& comparison, Pass pass, const ScanTarget& target,
               int multiprocessors, cudaStream_t stream) {
  using Score = typename Product::Score;
  const auto with = [&]<class Tiles>(Tiles) {
    if (const SmallWork* work = std::get_if<SmallWork>(&target)) {
      launch_scan<Tiles, SmallSink<Score, Tiles::most_queries>>(comparison, pass, *work,
                                                                multiprocessors, stream);
    } else {
      scan_batch<Tiles, Score>(comparison, pass, target, multiprocessors, stream);
    }
  };
  static_assert(most_resident_slabs == 4);
  switch (slabs_in(comparison.operands.stride())) {
    case 1: return with(Resident<Product, 1>{});
    case 2: return with(Resident<Product, 2>{});
    case 3: return with(Resident<Product, 3>{});
    case 4: return with(Resident<Product, 4>{});
    default: return with(Streamed<Product>{});
  }
}

}  // namespace halfnn::kernels::gpu
