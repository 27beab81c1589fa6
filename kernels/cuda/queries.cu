// Measures and converts queries, once per batch.
#include "queries.cuh"
#include "runtime.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 128;

__global__ void measure_kernel(Rows queries, Lists lists, QueryFacts* facts, Signals* signals) {
  const std::int64_t query = thread_in_grid() / lanes_per_row;
  const std::byte* vector = query < queries.count ? queries.row(query) : nullptr;
  bool fits = true;
  const QueryFacts measured = measure_query(vector, queries, lists, fits);
  // One write per block, since each crosses the bus.
  if (__syncthreads_or(!fits) && threadIdx.x == 0) signals->misfit = 1;
  if (vector == nullptr || part_of_row() != 0) return;
  if (!isfinite(measured.squares)) signals->not_finite = 1;
  facts[query] = measured;
}

/// One thread per chunk.
__global__ void operand_kernel(Rows queries, const QueryFacts* facts, const float* offsets,
                               Rows operands) {
  const std::int64_t query = thread_in_grid() * chunk_elements / padded_dim(queries.dim);
  const auto first = static_cast<int>(thread_in_grid() * chunk_elements % padded_dim(queries.dim));
  if (query >= queries.count) return;
  Chunk chunk = load_chunk(queries.row(query), queries.element, first);
  if (!is_integral(operands.element)) frame_chunk(chunk, facts[query].multiplier, offsets + first);
  write_operands(chunk, operands, query, first);
}

}  // namespace

void measure_queries(Rows queries, Lists lists, QueryFacts* facts, Signals* signals,
                     cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>(ceil_div(queries.count * lanes_per_row, threads));
  measure_kernel<<<blocks, threads, 0, stream>>>(queries, lists, facts, signals);
  check_launch("measuring queries");
}

void make_operands(Rows queries, const QueryFacts* facts, Frame frame, Rows operands,
                   cudaStream_t stream) {
  const std::int64_t chunks = queries.count * (padded_dim(queries.dim) / chunk_elements);
  operand_kernel<<<static_cast<unsigned>(ceil_div(chunks, threads)), threads, 0, stream>>>(
      queries, facts, frame.query_offsets, operands);
  check_launch("converting queries");
}

}  // namespace halfnn::kernels::gpu
