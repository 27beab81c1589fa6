// The list-by-list scan. Resident blocks claim work items until none is left.
#include "runtime.hpp"
#include "scan_sinks.cuh"

namespace halfnn::kernels::gpu {
namespace {

template <class Tiles, class Sink>
__global__ __launch_bounds__(scan_threads, Tiles::blocks_per_multiprocessor) void scan_kernel(
    const __grid_constant__ Rows queries, const __grid_constant__ Lists lists,
    const __grid_constant__ Pass pass, const __grid_constant__ typename Sink::Target target) {
  extern __shared__ uint4 staged[];
  __shared__ typename Sink::Shared shared;
  // Two, so that the first warp can claim the next while the others finish this one.
  __shared__ WorkItem items[2];
  Sink sink(target, shared, pass.shape);

  for (int turn = 0;; turn ^= 1) {
    if (warp_id() == 0) claim_item(items[turn], pass, lists, Tiles::most_queries);
    __syncthreads();
    const WorkItem& item = items[turn];
    if (item.queries == 0) return;

#pragma unroll
    for (int first = 0; first < Tiles::most_queries; first += scan_threads) {
      const int place = first + threadIdx.x;
      const int pair = item.first_pair + place;
      int query = -1;
      if (place < item.queries)
        query = pass.pair_queries == nullptr ? pair : pass.pair_queries[pair];
      if (place < Tiles::most_queries) sink.admit(place, query);
    }
    __syncthreads();
    Tiles::scan(item, queries, shared.numbers, staged, sink);
    sink.flush(item);
  }
}

template <class T, template <class, int> class SinkFor, class Target>
void launch(Rows queries, Lists lists, Pass pass, Target target, int multiprocessors,
            cudaStream_t stream) {
  const int slabs = slabs_in(lists.stride());
  const auto with = [&]<class Tiles>(Tiles) {
    const auto kernel = scan_kernel<Tiles, SinkFor<T, Tiles::most_queries>>;
    // The limit is shared by all threads that launch this kernel, so it is always the largest.
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               Tiles::staged_bytes(INT_MAX)),
          "reserving shared memory");
    kernel<<<multiprocessors * Tiles::blocks_per_multiprocessor, scan_threads,
             Tiles::staged_bytes(slabs), stream>>>(queries, lists, pass, target);
    check_launch("scanning lists");
  };
  static_assert(most_resident_slabs == 4);
  switch (slabs) {
    case 1: return with(Resident<T, 1>{});
    case 2: return with(Resident<T, 2>{});
    case 3: return with(Resident<T, 3>{});
    case 4: return with(Resident<T, 4>{});
    default: return with(Streamed<T>{});
  }
}

}  // namespace

void scan_for_groups(Rows queries, Lists lists, Pass pass, Groups groups, int multiprocessors,
                     cudaStream_t stream) {
  launch<std::uint8_t, GroupSink>(queries, lists, pass, groups, multiprocessors, stream);
}

void scan_for_survivors(Rows queries, Lists lists, Pass pass, Survivors survivors,
                        int multiprocessors, cudaStream_t stream) {
  launch<std::uint8_t, SurvivorSink>(queries, lists, pass, survivors, multiprocessors, stream);
}

}  // namespace halfnn::kernels::gpu
