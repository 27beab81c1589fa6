// Fetches queries, computes their facts and converts them, once per batch.
#include <algorithm>

#include "cuda/device/query.cuh"
#include "cuda/probe/probes.hpp"
#include "cuda/runtime/arrivals.cuh"
#include "cuda/runtime/calls.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 128;
constexpr int run_threads = Arrivals::run * lanes_per_row;

/// Computes the facts of the run of queries that starts at `first`. The whole block must call this.
__device__ void compute_run_facts(std::int64_t first, const Rows& queries, const Lists& lists,
                                  QueryFacts* facts, Signals* signals) {
  const std::int64_t query = first + threadIdx.x / lanes_per_row;
  const std::byte* vector = query < queries.count ? queries.row(query) : nullptr;
  bool fits = true;
  const QueryFacts own_facts = facts_of(vector, queries, lists, fits);
  // Only one thread of the block writes the flag, since each write crosses the bus.
  if (__syncthreads_or(!fits) && threadIdx.x == 0) signals->misfit = 1;
  if (vector == nullptr || part_of_row() != 0) return;
  if (!isfinite(own_facts.squares)) signals->not_finite = 1;
  facts[query] = own_facts;
}

__device__ void fetch_run(std::int64_t first, const std::byte* source, const Rows& queries) {
  constexpr int in_flight = 4;
  const auto* from = reinterpret_cast<const uint4*>(source + first * queries.stride());
  auto* to = reinterpret_cast<uint4*>(queries.row(first));
  const auto words = static_cast<int>(min(std::int64_t{Arrivals::run}, queries.count - first) *
                                      queries.stride() / sizeof(uint4));
  for (int at = threadIdx.x; at < words; at += in_flight * run_threads) {
    uint4 held[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (at + i * run_threads < words) held[i] = __ldcs(from + at + i * run_threads);
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (at + i * run_threads < words) to[at + i * run_threads] = held[i];
    }
  }
  __syncthreads();
}

/// Fetches the queries and computes their facts. The blocks take the runs in order, so that the
/// scorer can start on the first ones.
__global__ __launch_bounds__(run_threads) void admit_kernel(const std::byte* source, Rows queries,
                                                            const __grid_constant__ Lists lists,
                                                            QueryFacts* facts, Signals* signals,
                                                            Tally* tallies, Arrivals arrivals) {
  let_next_kernel_start();
  for (std::int64_t run = blockIdx.x; run * Arrivals::run < queries.count; run += gridDim.x) {
    if (source != nullptr) fetch_run(run * Arrivals::run, source, queries);
    compute_run_facts(run * Arrivals::run, queries, lists, facts, signals);
    if (arrivals.marks == nullptr) continue;
    __syncthreads();
    if (threadIdx.x == 0) announce(arrivals, run);
  }
  for (std::int64_t i = thread_in_grid(); tallies != nullptr && i < lists.count;
       i += gridDim.x * run_threads) {
    tallies[i] = {};
  }
}

/// Converts the queries to operands, with one thread for each chunk of a query.
__global__ void operand_kernel(Rows queries, const QueryFacts* facts, const float* offsets,
                               Rows operands) {
  take_turn();
  const std::int64_t query = thread_in_grid() * chunk_elements / padded_dim(queries.dim);
  const auto first = static_cast<int>(thread_in_grid() * chunk_elements % padded_dim(queries.dim));
  if (query >= queries.count) return;
  Chunk chunk = load_chunk(queries.row(query), queries.element, first);
  if (!is_integral(operands.element)) frame_chunk(chunk, facts[query].multiplier, offsets + first);
  write_operands(chunk, operands, query, first);
}

}  // namespace

void compute_facts(Rows queries, Lists lists, QueryFacts* facts, Signals* signals,
                   cudaStream_t stream) {
  admit_queries(nullptr, queries, lists, facts, signals, nullptr, {}, stream);
}

void admit_queries(const std::byte* source, Rows queries, Lists lists, QueryFacts* facts,
                   Signals* signals, Tally* tallies, Arrivals arrivals, cudaStream_t stream) {
  std::int64_t blocks = ceil_div(queries.count, Arrivals::run);
  if (source != nullptr) {
    // Use only as many blocks as fill the bus, so that the first runs arrive first.
    constexpr std::int64_t bytes_in_flight = 256 << 10;
    blocks = std::min(blocks, std::clamp<std::int64_t>(
                                  bytes_in_flight / Arrivals::run / queries.stride(), 32, 128));
  }
  admit_kernel<<<static_cast<unsigned>(blocks), run_threads, 0, stream>>>(
      source, queries, lists, facts, signals, tallies, arrivals);
  check_launch("admitting queries");
}

void make_operands(Rows queries, const QueryFacts* facts, Frame frame, Rows operands, Chain chain) {
  const std::int64_t chunks = queries.count * (padded_dim(queries.dim) / chunk_elements);
  launch_in(chain, "converting queries", operand_kernel, {ceil_div(chunks, threads), threads},
            queries, facts, frame.query_offsets, operands);
}

}  // namespace halfnn::kernels::gpu
