// The scan of PQ codes for a small batch, where too few queries share a tile to repay decoding it.
//
// A block takes one query and one of its lists. It fills a look-up table with each word's part of a
// score, and a row's score is then one entry for each byte of its code. Under l2 the entries are
// squared distances from the query's residual, and otherwise products with the query.
#include <algorithm>

#include "cuda/device/decode.cuh"
#include "cuda/device/scores.cuh"
#include "cuda/runtime/calls.hpp"
#include "cuda/small/small.hpp"
#include "halfnn/scorer.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = Codebook::words;
constexpr int thread_rows = 8;
constexpr int sweep_rows = threads * thread_rows;
constexpr int table_subspaces = 32;

struct Shared {
  float table[table_subspaces][Codebook::words];
  float2 vector[small_dim / 2];  ///< The query's residual under l2, and otherwise the query.
  float2 partial_sums[threads / warp_size];
};

/// Fills `shared.vector`. Returns the query's products with the list's centroid and with the
/// frame's offsets.
__device__ float2 stage_vector(Shared& shared, const Comparison& comparison, int query, int list) {
  const Lists& lists = comparison.lists;
  float2 products = {};
  if (const int first = threadIdx.x * chunk_elements; first < lists.dim) {
    Chunk framed = load_chunk(comparison.queries.row(query), comparison.queries.element, first);
    const auto* centre = reinterpret_cast<const __half2*>(centre_of(lists, list)) + first / 2;
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) {
      framed.values[i] = fmaf(framed.values[i], comparison.facts[query].multiplier,
                              lists.frame.query_offsets[first + i]);
      products.y = fmaf(framed.values[i], lists.frame.offsets[first + i], products.y);
    }
#pragma unroll
    for (int i = 0; i < chunk_elements / 2; ++i) {
      const float2 own = device::Elements<float>::pair(framed.values, i);
      const float2 other = __half22float2(centre[i]);
      products.x = fmaf(own.x, other.x, fmaf(own.y, other.y, products.x));
      shared.vector[first / 2 + i] =
          lists.frame.metric == Metric::l2 ? device::residual_pair(framed.values, centre, i) : own;
    }
  }
  products = {lanes_sum(products.x), lanes_sum(products.y)};
  if (lane_id() == 0) shared.partial_sums[warp_id()] = products;
  __syncthreads();
  products = {};
  for (const float2 part : shared.partial_sums)
    products = {products.x + part.x, products.y + part.y};
  return products;
}

/// Fills the look-up table for the subspaces from `first_subspace` on, with one thread for each
/// word. Entries past the last subspace are zero, so a code's padding adds nothing.
__device__ void fill_table(Shared& shared, const Lists& lists, int first_subspace) {
  const Codebook& book = lists.encoding.book();
  const auto* words = static_cast<const __half2*>(book.table) + threadIdx.x;
  __syncthreads();
  int pair = book.first_pair(first_subspace);
#pragma unroll 4
  for (int i = 0; i < table_subspaces; ++i) {
    float entry = 0;
    for (const int last = book.first_pair(min(first_subspace + i + 1, book.code_bytes));
         pair < last; ++pair) {
      const float2 own = shared.vector[pair];
      const float2 word = __half22float2(__ldg(words + pair * Codebook::words));
      entry = lists.frame.metric == Metric::l2 ? device::add_squared_difference(entry, own, word)
                                               : fmaf(own.x, word.x, fmaf(own.y, word.y, entry));
    }
    shared.table[i][threadIdx.x] = entry;
  }
  __syncthreads();
}

/// Sums a code's entries for the subspaces that are now in the table. `code` points at the first of
/// those, and `bytes` of the code are left from there on.
__device__ float sum_entries(const Shared& shared, const std::byte* code, int bytes) {
  float sum = 0;
#pragma unroll
  for (int first = 0; first < table_subspaces; first += sizeof(uint4)) {
    if (first >= bytes) break;
    const uint4 wide = __ldg(reinterpret_cast<const uint4*>(code + first));
    const std::uint32_t words[] = {wide.x, wide.y, wide.z, wide.w};
#pragma unroll
    for (int i = 0; i < sizeof(uint4); ++i) {
      sum += shared.table[first + i][words[i / 4] >> 8 * (i % 4) & 0xffU];
    }
  }
  return sum;
}

/// Turns a row's sum of entries into its best possible score, as HalfProduct would give it.
__device__ float best_score(const Comparison& comparison, const List& list, int place, float sum,
                            float query_extent, float2 products) {
  const float extent = list.extents[place];
  if (isinf(extent)) return INFINITY;
  const Frame& frame = comparison.lists.frame;
  float product = products.x + sum;
  if (frame.metric == Metric::l2) product = (query_extent + extent - sum) / 2;
  if (frame.metric == Metric::cosine) {
    const float stretch = list.multipliers[place] / frame.scale;
    product = fmaf(stretch, product, (1 - stretch) * products.y);
  }
  return fmaf(comparison.margins.high, extent, product);
}

/// Blocks go across the stops in x and along their lists in y.
__global__ __launch_bounds__(threads) void table_kernel(
    const __grid_constant__ Comparison comparison, const __grid_constant__ SmallWork work) {
  __shared__ Shared shared;
  const Lists& lists = comparison.lists;
  const int code_bytes = lists.encoding.book().code_bytes;
  const int query = blockIdx.x / work.probes;
  const Stop stop = work.stops[blockIdx.x];
  const List& list = stop.list;
  if (blockIdx.y * sweep_rows >= list.size) return;
  const float2 products = stage_vector(shared, comparison, query, list.number);
  std::uint32_t* costs = work.costs + query * work.groups_per_query + stop.first_group;

  for (int sweep = blockIdx.y * sweep_rows; sweep < list.size; sweep += gridDim.y * sweep_rows) {
    const int first_entry = sweep + warp_id() * warp_size * thread_rows;
    int places[thread_rows];
    float sums[thread_rows] = {};
#pragma unroll
    for (int i = 0; i < thread_rows; ++i) {
      const int entry = first_entry + i * warp_size + lane_id();
      places[i] = entry < list.size ? list.place_of(entry) : -1;
    }
    for (int first = 0; first < code_bytes; first += table_subspaces) {
      if (sweep == blockIdx.y * sweep_rows || code_bytes > table_subspaces) {
        fill_table(shared, lists, first);
      }
#pragma unroll
      for (int i = 0; i < thread_rows; ++i) {
        if (places[i] < 0) continue;
        sums[i] +=
            sum_entries(shared, list.rows + places[i] * lists.stride() + first, code_bytes - first);
      }
    }
#pragma unroll
    for (int i = 0; i < thread_rows; i += 2) {
      float best = Order<float>::absent;
#pragma unroll
      for (int row = i; row < i + 2; ++row) {
        if (places[row] < 0) continue;
        best = fmaxf(best, best_score(comparison, list, places[row], sums[row],
                                      comparison.facts[query].extent, products));
      }
      best = fmaxf(best, __shfl_xor_sync(all_lanes, best, 8));
      best = fmaxf(best, __shfl_xor_sync(all_lanes, best, 16));
      const int entry = first_entry + i * warp_size;
      if (entry < list.size && lane_id() < groups_per_tile) {
        costs[entry / tile_rows * groups_per_tile + lane_id()] = Order<float>::cost(best);
      }
    }
  }
}

}  // namespace

void small_codes(const Comparison& comparison, SmallWork work, cudaStream_t stream) {
  const int stops = work.queries * work.probes;
  const int along =
      std::clamp(ceil_div(comparison.lists.longest, sweep_rows), 1, ceil_div(2048, stops));
  table_kernel<<<dim3(stops, along), threads, 0, stream>>>(comparison, work);
  check_launch("scanning codes");
}

}  // namespace halfnn::kernels::gpu
