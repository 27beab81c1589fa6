// The list-by-list scan of bits for a large batch. Each block takes one work item at a time.
#include "cuda/bits/scans.hpp"
#include "cuda/bits/tiles.cuh"
#include "cuda/runtime/chain.cuh"

namespace halfnn::kernels::gpu {
namespace {

/// Calls `use` with each of this warp's tiles of a work item, and its number among those that the
/// pass reads. The warp that takes the first changes from item to item.
template <class Use>
__device__ void for_each_tile(const Pass& pass, const Slice& slice, const Use& use) {
#pragma unroll 1
  for (int i = (warp_id() + blockIdx.x) % tiles_per_round; i < slice.tiles; i += tiles_per_round) {
    use((slice.first_tile + i) * pass.shape.step, slice.first_tile + i);
  }
}

template <class Tiles, class Sink>
__device__ void scan_item(const Estimator& estimator, const Pass& pass, Slice slice,
                          const typename Sink::Target& target, const Visitors& visitors,
                          typename Sink::Shared& shared) {
  Sink sink(estimator, target, visitors, shared, slice.list);
  const int octets = uniform(ceil_div<int>(slice.queries, octet));
  for_each_tile(pass, slice, [&](int tile, int sampled) {
    sink.start_tile(tile, sampled);
    Tiles::scan(estimator, CodeTile(estimator, slice.list, tile), visitors, octets, sink);
  });
  sink.flush();
}

/// Takes an item that has a fine query. It is not inlined, so that all kernels share its code.
template <class Sink>
__device__ __noinline__ void scan_fine_item(const Estimator& estimator, const Pass& pass, Slice slice,
                                            const typename Sink::Target& target,
                                            const Visitors& visitors, typename Sink::Shared& shared) {
  scan_item<ByteTiles, Sink>(estimator, pass, slice, target, visitors, shared);
}

/// Fills in this thread's visitor, and returns whether it takes its fine rounding.
template <class Tiles, class Sink>
__device__ bool admit(const Estimator& estimator, const Pass& pass, const Slice& slice,
                      const typename Sink::Target& target, Visitors& visitors) {
  const int place = threadIdx.x;
  if (place >= slice.queries) {
    visitors.terms[place] = {{0, 0}, 0, NAN};
    visitors.roundings[place] = 0;
    return false;
  }
  const int pair = slice.first_pair + place;
  const int query = pass.pair_queries == nullptr ? pair : pass.pair_queries[pair];
  Tiles::stage(estimator.queries, query);
  const float4 both = reinterpret_cast<const float4*>(estimator.queries.scalings)[query];
  const PairTerms terms(estimator, query, estimator.probed.table[slice.list].number);
  visitors.terms[place] = {terms.is_fine() ? Scaling{both.z, both.w} : Scaling{both.x, both.y},
                           terms.offset, Sink::limit_of(target, query, terms.offset)};
  visitors.roundings[place] = terms.rounding;
  return terms.is_fine();
}

template <class Tiles, class Sink, int Resident>
__global__ __launch_bounds__(bit_scan_threads, Resident) void scan_kernel(
    const __grid_constant__ Estimator estimator, const __grid_constant__ Pass pass,
    const __grid_constant__ typename Sink::Target target) {
  __shared__ Visitors visitors;
  __shared__ typename Sink::Shared shared;
  __shared__ int next;
  take_turn();
  const int items = *pass.item_count;
  // A block's first item needs no ticket, and each later one is claimed an item ahead.
  for (int number = blockIdx.x; number < items; number = next) {
    const Slice slice = pass.slices[number];
    const int ticket = threadIdx.x == bit_scan_threads - 1 ? atomicAdd(pass.ticket, 1) : 0;
    for_each_tile(pass, slice, [&](int tile, int /*sampled*/) { CodeTile(estimator, slice.list, tile).prefetch(); });
    const bool is_fine = slice.tiles > 0 && admit<Tiles, Sink>(estimator, pass, slice, target, visitors);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    if (__syncthreads_or(is_fine) != 0 || Tiles::staged_bytes == 0) {
      scan_fine_item<Sink>(estimator, pass, slice, target, visitors, shared);
    } else if constexpr (Tiles::staged_bytes > 0) {
      scan_item<Tiles, Sink>(estimator, pass, slice, target, visitors, shared);
    }
    if (threadIdx.x == bit_scan_threads - 1) next = gridDim.x + ticket;
    __syncthreads();
  }
}

template <class Sink>
void launch(const Estimator& estimator, const Pass& pass, bool by_planes,
            const typename Sink::Target& target, int multiprocessors, Chain chain) {
  const auto with = [&]<class Tiles, int Resident = 4>() {
    const auto kernel = scan_kernel<Tiles, Sink, Resident>;
    reserve_shared_memory(kernel, Tiles::staged_bytes);
    launch_in(chain, "scanning codes", kernel,
              {multiprocessors * Resident, bit_scan_threads, Tiles::staged_bytes}, estimator, pass, target);
  };
  static_assert(most_plane_blocks == 12);
  switch (by_planes ? plane_blocks_for(32 * estimator.queries.words) : 0) {
    case 1: return with.template operator()<PlaneTiles<1>>();
    case 2: return with.template operator()<PlaneTiles<2>>();
    case 3: return with.template operator()<PlaneTiles<3>>();
    case 4: return with.template operator()<PlaneTiles<4>>();
    case 6: return with.template operator()<PlaneTiles<6>>();
    case 8: return with.template operator()<PlaneTiles<8>, 3>();
    case 12: return with.template operator()<PlaneTiles<12>, 3>();
    default: return with.template operator()<ByteTiles>();
  }
}

}  // namespace

void scan_bits(const Estimator& estimator, const Pass& pass, bool by_planes, Groups groups,
               int multiprocessors, Chain chain) {
  launch<LowestSink>(estimator, pass, by_planes, groups, multiprocessors, chain);
}

void scan_bits(const Estimator& estimator, const Pass& pass, bool by_planes, Survivors survivors,
               int multiprocessors, Chain chain) {
  launch<PassingSink>(estimator, pass, by_planes, survivors, multiprocessors, chain);
}

}  // namespace halfnn::kernels::gpu
