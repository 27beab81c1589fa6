// Measures and converts queries, once per batch.
#include "direct.cuh"
#include "runtime.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 128;

__global__ void measure_kernel(Rows queries, Lists lists, QueryFacts* facts, Signals* signals) {
  const std::int64_t query = thread_in_grid() / lanes_per_row;
  const std::byte* vector = query < queries.count ? queries.row(query) : nullptr;
  const double squares = squares_of(vector, queries);
  const float multiplier = lists.frame.query_multiplier(squares);
  const float framed_squares =
      framed_squares_of(vector, queries, multiplier, lists.frame.query_offsets);

  int not_bytes = 0;
  bool fits = true;
  if (is_integral(lists.element) && queries.element != lists.element) {
    for_each_value(vector, queries, [&](float value, int /*column*/) {
      not_bytes += !is_byte(value);
      fits &= lists.element == Element::u8 ? Traits<std::uint8_t>::accepts(value)
                                           : Traits<std::int8_t>::accepts(value);
    });
    not_bytes = lanes_sum<lanes_per_row>(not_bytes);
  }
  // One write per block, since each crosses the bus.
  if (__syncthreads_or(!fits) && threadIdx.x == 0) signals->misfit = 1;
  if (vector == nullptr || part_of_row() != 0) return;
  if (!isfinite(squares)) signals->not_finite = 1;
  facts[query] = {squares, multiplier, Frame::checked_extent(multiplier, framed_squares),
                  lists.ranks_in_integers() && not_bytes == 0};
}

/// One thread per chunk.
__global__ void operand_kernel(Rows queries, const QueryFacts* facts, const float* offsets,
                               Rows operands) {
  const std::int64_t query = thread_in_grid() * chunk_elements / padded_dim(queries.dim);
  const auto first = static_cast<int>(thread_in_grid() * chunk_elements % padded_dim(queries.dim));
  if (query >= queries.count) return;
  const Chunk chunk = load_chunk(queries.row(query), queries.element, first);
  auto* to = reinterpret_cast<uint4*>(operands.row(query) + first * size_of(operands.element));

  std::uint32_t words[chunk_elements / 2] = {};
  if (is_integral(operands.element)) {
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) {
      words[i / 4] |= (__float2int_rn(chunk.values[i]) & 0xffU) << (8 * (i % 4));
    }
  } else {
#pragma unroll
    for (int i = 0; i < chunk_elements; i += 2) {
      words[i / 2] = Traits<Half>::operand(to_frame({chunk.values[i], chunk.values[i + 1]},
                                                    facts[query].multiplier,
                                                    {offsets[first + i], offsets[first + i + 1]}));
    }
    to[1] = {words[4], words[5], words[6], words[7]};
  }
  to[0] = {words[0], words[1], words[2], words[3]};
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
