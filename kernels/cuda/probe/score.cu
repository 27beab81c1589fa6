// Scores queries against the half2 centroid table: squared differences, accumulated in float.
//
// A block takes 128 or 64 queries x 128 centroids and walks the columns a panel at a time through
// shared memory. Each thread keeps `Height` x 8 sums, so a half2 that it widens serves that many
// queries.
#include <cuda_fp16.h>
#include <cuda_pipeline_primitives.h>

#include "cuda/device/traits.cuh"
#include "cuda/device/warp.cuh"
#include "cuda/probe/probes.hpp"
#include "cuda/runtime/arrivals.cuh"
#include "halfnn/scorer.cuh"
#include "kernels/ranking.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int tile = CentroidTable::tile;
constexpr int threads = 256;
constexpr int per_thread = 8;
constexpr int threads_across = tile / per_thread;
constexpr int threads_down = threads / threads_across;
constexpr int panel_pairs = 32;
constexpr int chunk_pairs = chunk_elements / 2;

struct Panel {
  alignas(16) float2 queries[panel_pairs][tile];
  FourCentroids centroids[panel_pairs][tile / 4];
};

/// The vectors to score, and what brings them into the frame.
struct Vectors {
  Rows rows;
  const QueryFacts* facts;
  const float* offsets;
  const int* numbers;  ///< The row number of each vector, or null if vector i is row i.
  std::int64_t count;
  Arrivals arrivals{};

  /// Returns the row number of vector `i`. An `i` past the end gives the last vector's.
  __device__ std::int64_t number(std::int64_t i) const {
    i = min(i, count - 1);
    return numbers == nullptr ? i : numbers[i];
  }
};

/// A thread's queries are consecutive. Its centroids are two runs of four, half a tile apart, so
/// that neighbouring threads read neighbouring banks.
__device__ int first_own_query(int height) { return threadIdx.x / threads_across * height; }
__device__ int own_run(int run) { return run * threads_across + threadIdx.x % threads_across; }

__device__ void stage_centroids(Panel& panel, const CentroidTable& table, int first_centroid,
                                int first_pair, int pairs) {
  const auto* source = static_cast<const __half2*>(table.pairs) + first_centroid + 4 * lane_id();
  for (int pair = warp_id(); pair < pairs; pair += threads / warp_size) {
    __pipeline_memcpy_async(&panel.centroids[pair][lane_id()],
                            source + std::int64_t{first_pair + pair} * table.pitch(),
                            sizeof(FourCentroids));
  }
  __pipeline_commit();
}

/// Copies a panel of the queries' columns to shared memory, bringing them into the table's frame.
template <class Query, int Count>
__device__ void stage_queries(Panel& panel, const Vectors& queries, float scale,
                              std::int64_t first_query, int first_pair, int pairs) {
  const int own = threadIdx.x % Count;
  const std::int64_t query = queries.number(first_query + own);
  const float multiplier = queries.facts == nullptr ? scale : queries.facts[query].multiplier;
  for (int pair = threadIdx.x / Count * chunk_pairs; pair < pairs;
       pair += threads / Count * chunk_pairs) {
    const auto chunk =
        Pack<Query, chunk_elements>::read(queries.rows.row(query), 2 * (first_pair + pair));
    const auto* offsets = reinterpret_cast<const float2*>(queries.offsets) + first_pair + pair;
#pragma unroll
    for (int i = 0; i < chunk_pairs; ++i) {
      panel.queries[pair + i][own] = to_frame(chunk.pair(i), multiplier, __ldg(offsets + i));
    }
  }
}

template <int Height>
__device__ void accumulate(float (&sums)[Height][per_thread], const Panel& panel, int pair) {
  float2 centroids[per_thread];
#pragma unroll
  for (int run = 0; run < 2; ++run) {
    const FourCentroids four = panel.centroids[pair][own_run(run)];
#pragma unroll
    for (int c = 0; c < 4; ++c) centroids[4 * run + c] = __half22float2(four.pairs[c]);
  }
#pragma unroll
  for (int q = 0; q < Height; ++q) {
    const float2 query = panel.queries[pair][first_own_query(Height) + q];
#pragma unroll
    for (int c = 0; c < per_thread; ++c) {
      sums[q][c] = device::add_squared_difference(sums[q][c], query, centroids[c]);
    }
  }
}

/// Stores every score.
struct KeepAll {
  std::uint32_t* scores;
  int pitch;

  __device__ void operator()(std::int64_t query, bool present, int first_centroid,
                             const std::uint32_t (&bits)[per_thread]) const {
    if (!present) return;
    auto* row = reinterpret_cast<uint4*>(scores + query * pitch + first_centroid);
    row[own_run(0)] = {bits[0], bits[1], bits[2], bits[3]};
    row[own_run(1)] = {bits[4], bits[5], bits[6], bits[7]};
  }
};

/// Keeps each query's lowest `probe_key`.
struct KeepNearest {
  unsigned long long* keys;

  __device__ void operator()(std::int64_t query, bool present, int first_centroid,
                             const std::uint32_t (&bits)[per_thread]) const {
    unsigned long long best = ~0ULL;
#pragma unroll
    for (int c = 0; c < per_thread; ++c) {
      const int centroid = first_centroid + 4 * own_run(c / 4) + c % 4;
      best = min(best, static_cast<unsigned long long>(probe_key(bits[c], centroid)));
    }
    best = lanes_min<threads_across>(best);
    if (present && own_run(0) == 0) atomicMin(keys + query, best);
  }
};

template <class Query, int Height, class Keep>
__global__ __launch_bounds__(threads, 2) void score_kernel(Vectors queries, CentroidTable table,
                                                           Keep keep) {
  __shared__ Panel panel;
  const int tiles_across = table.pitch() / tile;
  const int first_centroid = blockIdx.x % tiles_across * tile;
  const std::int64_t first_query = std::int64_t{blockIdx.x / tiles_across} * Height * threads_down;
  const int all_pairs = padded_dim(table.dim) / 2;
  const auto own_centroid = [&](int c) { return first_centroid + 4 * own_run(c / 4) + c % 4; };

  float sums[Height][per_thread];
#pragma unroll
  for (int c = 0; c < per_thread; ++c) {
    const float bias = table.biases == nullptr ? 0 : table.biases[own_centroid(c)];
#pragma unroll
    for (int q = 0; q < Height; ++q) sums[q][c] = bias;
  }
  for (int first_pair = 0; first_pair < all_pairs; first_pair += panel_pairs) {
    const int pairs = min(panel_pairs, all_pairs - first_pair);
    if (first_pair > 0) __syncthreads();
    stage_centroids(panel, table, first_centroid, first_pair, pairs);
    if (first_pair == 0) {
      await_arrival(queries.arrivals, first_query,
                    min(first_query + Height * threads_down, queries.count));
    }
    stage_queries<Query, Height * threads_down>(panel, queries, table.frame.scale, first_query,
                                                first_pair, pairs);
    __pipeline_wait_prior(0);
    __syncthreads();
    for (int pair = 0; pair < pairs; pair += 4) {
#pragma unroll
      for (int i = 0; i < 4; ++i) accumulate(sums, panel, pair + i);
    }
  }

#pragma unroll
  for (int q = 0; q < Height; ++q) {
    std::uint32_t bits[per_thread];
#pragma unroll
    for (int c = 0; c < per_thread; ++c) {
      bits[c] = own_centroid(c) < table.count ? ordered_bits(sums[q][c]) : ~0U;
    }
    const std::int64_t query = first_query + first_own_query(Height) + q;
    keep(queries.number(query), query < queries.count, first_centroid, bits);
  }
  take_turn();
}

/// Launches the scorer with 8 queries per thread, or 4 if there would be few blocks. The lower
/// blocks widen the centroids twice as often, but a few waves of them end more evenly.
template <class Keep>
void launch(Vectors vectors, CentroidTable table, Keep keep, int multiprocessors,
            cudaStream_t stream) {
  const auto blocks = [&](int height) {
    return ceil_div(vectors.count, height * threads_down) * (table.pitch() / tile);
  };
  const bool low = blocks(8) < 4 * multiprocessors;
  const Chain chain{stream, vectors.arrivals.marks != nullptr};
  visit(vectors.rows.element, [&]<class Query>(Query) {
    const auto kernel = low ? score_kernel<Query, 4, Keep> : score_kernel<Query, 8, Keep>;
    launch_in(chain, "scoring centroids", kernel, {blocks(low ? 4 : 8), threads}, vectors, table,
              keep);
  });
}

}  // namespace

void score_centroids(Rows queries, const QueryFacts* facts, CentroidTable table,
                     std::uint32_t* scores, int multiprocessors, cudaStream_t stream,
                     Arrivals arrivals) {
  launch({queries, facts, table.frame.query_offsets, nullptr, queries.count, arrivals}, table,
         KeepAll{scores, table.pitch()}, multiprocessors, stream);
}

void nearest_centroids(Rows rows, const QueryFacts* facts, const int* numbers, std::int64_t count,
                       CentroidTable table, std::uint64_t* keys, int multiprocessors,
                       cudaStream_t stream) {
  table.biases = nullptr;
  launch({rows, facts, table.frame.offsets, numbers, count}, table,
         KeepNearest{reinterpret_cast<unsigned long long*>(keys)}, multiprocessors, stream);
}

}  // namespace halfnn::kernels::gpu
