// All that precedes the scan of a small batch, with one block for each query.
//
// The half2 table streams through shared memory as in score.cu, and is summed in the same order,
// so a query probes the same lists in a batch of any size.
#include <cuda_pipeline_primitives.h>

#include <cub/block/block_scan.cuh>
#include <tuple>

#include "cuda/device/block.cuh"
#include "cuda/device/query.cuh"
#include "cuda/runtime/chain.cuh"
#include "cuda/small/small.hpp"
#include "halfnn/scorer.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 256;
constexpr int centroids_per_sweep = 4 * threads;
constexpr int chunk_pairs = chunk_elements / 2;
constexpr int stages = 2;
constexpr int shortlist_capacity = 1024;
static_assert(small_probes <= threads && small_dim / chunk_elements <= threads);

using Scan = cub::BlockScan<int, threads, cub::BLOCK_SCAN_WARP_SCANS>;

struct Shared {
  FourCentroids centroids[stages][chunk_pairs][threads];
  alignas(16) std::byte query[small_dim * sizeof(float)];
  alignas(16) float framed[small_dim];
  std::uint64_t shortlist[shortlist_capacity];
  std::uint32_t minima[threads];
  int lists[small_probes];
  Scan::TempStorage scan;
  float multiplier;
  std::uint32_t limit;
  int shortlisted;
};

/// Streams the centroid table through shared memory, and scores it. Each step copies one chunk of
/// columns for one sweep of centroids. A thread reads only the four centroids that it copied, so
/// steps need no barrier.
class TableStream {
 public:
  __device__ TableStream(Shared& shared, const CentroidTable& table, bool needed)
      : shared_(shared),
        table_(table),
        chunks_(padded_dim(table.dim) / chunk_elements),
        next_first_(needed ? 4 * threadIdx.x : table.pitch()) {
    for (int stage = 0; stage < stages; ++stage) request(stage);
  }

  /// Writes this thread's scores, and returns the lowest.
  __device__ std::uint32_t score(std::uint32_t* scores) {
    std::uint32_t lowest = ~0U;
    int stage = 0;
    for (int first = 4 * threadIdx.x; first < table_.pitch(); first += centroids_per_sweep) {
      float sums[4];
#pragma unroll
      for (int c = 0; c < 4; ++c) sums[c] = table_.biases == nullptr ? 0 : table_.biases[first + c];
      for (int chunk = 0; chunk < chunks_; ++chunk, stage = (stage + 1) % stages) {
        __pipeline_wait_prior(stages - 1);
        accumulate(sums, stage, chunk);
        request(stage);
      }
      std::uint32_t bits[4];
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        bits[c] = first + c < table_.count ? ordered_bits(sums[c]) : ~0U;
        lowest = min(lowest, bits[c]);
      }
      *reinterpret_cast<uint4*>(scores + first) = {bits[0], bits[1], bits[2], bits[3]};
    }
    return lowest;
  }

 private:
  __device__ void request(int stage) {
    if (next_first_ < table_.pitch()) {
      const auto* source = static_cast<const __half2*>(table_.pairs) + next_first_ +
                           next_chunk_ * chunk_pairs * table_.pitch();
#pragma unroll
      for (int pair = 0; pair < chunk_pairs; ++pair) {
        __pipeline_memcpy_async(&shared_.centroids[stage][pair][threadIdx.x],
                                source + pair * table_.pitch(), sizeof(FourCentroids));
      }
    }
    __pipeline_commit();
    if (++next_chunk_ < chunks_) return;
    next_chunk_ = 0;
    next_first_ += centroids_per_sweep;
  }

  __device__ void accumulate(float (&sums)[4], int stage, int chunk) const {
    const auto* query = reinterpret_cast<const float2*>(shared_.framed) + chunk * chunk_pairs;
#pragma unroll
    for (int pair = 0; pair < chunk_pairs; ++pair) {
      const FourCentroids four = shared_.centroids[stage][pair][threadIdx.x];
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        sums[c] = device::add_squared_difference(sums[c], query[pair], four.pairs[c]);
      }
    }
  }

  Shared& shared_;
  const CentroidTable& table_;
  int chunks_;
  int next_first_;
  int next_chunk_ = 0;
};

template <int Bytes>
using WordOfSize =
    std::tuple_element_t<Bytes / 2, std::tuple<std::uint8_t, std::uint16_t, std::uint32_t>>;

/// Pads the query into both shared and global memory. `dense` may be across the bus, so it is read
/// once, by all threads together.
template <class Word>
__device__ void copy_query(Shared& shared, const std::byte* dense, const Rows& queries) {
  const Word* from = reinterpret_cast<const Word*>(dense) + blockIdx.x * queries.dim;
  for (int d = threadIdx.x; d < padded_dim(queries.dim); d += threads) {
    reinterpret_cast<Word*>(shared.query)[d] = d < queries.dim ? __ldg(from + d) : Word{0};
  }
  __syncthreads();
  for (int c = threadIdx.x; c < queries.stride() / sizeof(uint4); c += threads) {
    reinterpret_cast<uint4*>(queries.row(blockIdx.x))[c] =
        reinterpret_cast<const uint4*>(shared.query)[c];
  }
}

__device__ void admit_query(Shared& shared, const std::byte* dense, const Comparison& comparison,
                            QueryFacts* facts, Signals* signals) {
  const Rows& queries = comparison.queries;
  visit(queries.element,
        [&]<class T>(T) { copy_query<WordOfSize<sizeof(T)>>(shared, dense, queries); });
  if (warp_id() == 0) {
    bool fits = true;
    const QueryFacts own_facts = facts_of(shared.query, queries, comparison.lists, fits);
    if (lane_id() == 0) {
      if (!isfinite(own_facts.squares)) signals->not_finite = 1;
      facts[blockIdx.x] = own_facts;
      shared.multiplier = own_facts.multiplier;
      shared.shortlisted = 0;
    }
  }
  __syncthreads();
  if (const int first = threadIdx.x * chunk_elements; first < queries.dim) {
    Chunk chunk = load_chunk(shared.query, queries.element, first);
    frame_chunk(chunk, shared.multiplier, comparison.lists.frame.query_offsets + first);
    *reinterpret_cast<Chunk*>(shared.framed + first) = chunk;
    if (!is_integral(comparison.operands.element)) {
      write_operands(chunk, comparison.operands, blockIdx.x, first);
    }
  }
  __syncthreads();
}

/// Fills `shared.lists` with the query's nearest lists. If ties overflow the shortlist, it signals
/// an overflow instead.
__device__ void pick_nearest(Shared& shared, const std::uint32_t* scores, std::uint32_t lowest,
                             int lists, int probes, Signals* signals) {
  shared.minima[threadIdx.x] = lowest;
  __syncthreads();
  if (warp_id() == 0) {
    const std::uint32_t limit = threshold_among<threads>(shared.minima, probes, probes * 5 / 4 + 2);
    if (lane_id() == 0) shared.limit = limit;
  }
  __syncthreads();
  for (int first = 4 * threadIdx.x; first < lists && lowest <= shared.limit;
       first += centroids_per_sweep) {
    const uint4 quad = *reinterpret_cast<const uint4*>(scores + first);
    const std::uint32_t four[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      if (four[c] > shared.limit || first + c >= lists) continue;
      const int at = atomicAdd(&shared.shortlisted, 1);
      if (at < shortlist_capacity) shared.shortlist[at] = probe_key(four[c], first + c);
    }
  }
  __syncthreads();
  if (shared.shortlisted > shortlist_capacity) {
    if (threadIdx.x == 0) signals->overflowed = 1;
    return;
  }
  for (int i = threadIdx.x; i < shared.shortlisted; i += threads) {
    const std::uint64_t own = shared.shortlist[i];
    int rank = 0;
    for (int j = 0; j < shared.shortlisted; ++j) rank += shared.shortlist[j] < own;
    if (rank < probes) shared.lists[rank] = list_of(own);
  }
  __syncthreads();
}

/// Enters the query as a visitor of each of its lists. The first visitor of a work item creates
/// that item.
__device__ void visit_lists(Shared& shared, const Lists& lists, const Pass& pass,
                            const SmallWork& work) {
  const bool probing = threadIdx.x < work.probes;
  const int number = probing ? shared.lists[threadIdx.x] : 0;
  const List list = lists.table[number];
  const int visitor = probing ? atomicAdd(work.visitors + number, 1) : 0;
  const int tiles = probing ? pass.shape.tiles_in(list.size) : 0;
  int first_group = 0;
  Scan(shared.scan).ExclusiveSum(tiles * groups_per_tile, first_group);
  if (!probing) return;

  work.stops[blockIdx.x * work.probes + threadIdx.x] = {list, number, first_group,
                                                        first_group + tiles * groups_per_tile};
  const int pair = number * work.queries + visitor;
  pass.pair_queries[pair] = blockIdx.x;
  work.pair_groups[pair] = blockIdx.x * work.groups_per_query + first_group;
  if (visitor % pass.shape.queries_per_item != 0) return;
  int at = atomicAdd(work.item_count, ceil_div(tiles, pass.shape.tiles_per_item));
  for (int tile = 0; tile < tiles; tile += pass.shape.tiles_per_item) {
    work.items[at++] = {number, tile, visitor};
  }
}

__global__ __launch_bounds__(threads) void small_pick_kernel(
    const std::byte* dense, const __grid_constant__ Comparison comparison, QueryFacts* facts,
    const __grid_constant__ CentroidTable table, std::uint32_t* scores, const std::int32_t* chosen,
    const __grid_constant__ Pass pass, const __grid_constant__ SmallWork work, Signals* signals) {
  Shared& shared = *reinterpret_cast<Shared*>(dynamic_memory);
  take_turn();
  const bool picks = chosen == nullptr && work.probes < comparison.lists.count;
  TableStream stream(shared, table, picks);
  if (threadIdx.x < work.probes)
    shared.lists[threadIdx.x] =
        chosen == nullptr ? threadIdx.x : chosen[blockIdx.x * work.probes + threadIdx.x];
  admit_query(shared, dense, comparison, facts, signals);
  if (picks) {
    scores += blockIdx.x * table.pitch();
    pick_nearest(shared, scores, stream.score(scores), table.count, work.probes, signals);
  }
  visit_lists(shared, comparison.lists, pass, work);
}

}  // namespace

void prepare_small_pick() { reserve_shared_memory(small_pick_kernel, sizeof(Shared)); }

void small_pick(const std::byte* dense, const Comparison& comparison, QueryFacts* facts,
                CentroidTable table, std::uint32_t* scores, const std::int32_t* chosen, Pass pass,
                SmallWork work, Signals* signals, Chain chain) {
  launch_in(chain, "picking lists", small_pick_kernel, {work.queries, threads, sizeof(Shared)},
            dense, comparison, facts, table, scores, chosen, pass, work, signals);
}

}  // namespace halfnn::kernels::gpu
