// Computes the facts of one query, and converts it to the scan's operands.
#pragma once

#include "cuda/device/direct.cuh"

namespace halfnn::kernels::gpu {

/// Computes a query's facts. A team of eight lanes shares the query, and the whole warp must make
/// the call. If the lists hold bytes of a type that cannot hold the query, at least one lane's
/// `fits` is cleared.
__device__ inline QueryFacts facts_of(const std::byte* vector, const Rows& like, const Lists& lists,
                                      bool& fits) {
  const PlainVector values{vector, like};
  const double squares = squares_of(values);
  const float multiplier = lists.frame.query_multiplier(squares);
  const float framed_squares = framed_squares_of(values, multiplier, lists.frame.query_offsets);

  int not_bytes = 0;
  if (const Element held = lists.decoded_element(); is_integral(held) && like.element != held) {
    for_each_value(values, [&](float value, int /*column*/) {
      not_bytes += !is_byte(value);
      fits &= is_unsigned(held) ? Traits<std::uint8_t>::accepts(value)
                                : Traits<std::int8_t>::accepts(value);
    });
    not_bytes = lanes_sum<lanes_per_row>(not_bytes);
  }
  return {squares, multiplier, Frame::checked_extent(multiplier, framed_squares),
          lists.ranks_in_integers() && not_bytes == 0};
}

__device__ inline void frame_chunk(Chunk& chunk, float multiplier, const float* offsets) {
  const auto own =
      Pack<float, chunk_elements>::load(reinterpret_cast<const std::byte*>(offsets), 0);
#pragma unroll
  for (int i = 0; i < chunk_elements; i += 2) {
    chunk.values[i] = fmaf(chunk.values[i], multiplier, own.pair(i / 2).x);
    chunk.values[i + 1] = fmaf(chunk.values[i + 1], multiplier, own.pair(i / 2).y);
  }
}

/// Narrows a chunk to bytes or halves, and stores it in the query's operands from column `first`
/// on.
__device__ inline void write_operands(const Chunk& chunk, const Rows& operands, std::int64_t query,
                                      int first) {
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
      words[i / 2] = Traits<Half>::operand({chunk.values[i], chunk.values[i + 1]});
    }
    to[1] = {words[4], words[5], words[6], words[7]};
  }
  to[0] = {words[0], words[1], words[2], words[3]};
}

}  // namespace halfnn::kernels::gpu
