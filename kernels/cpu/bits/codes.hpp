// Turns rows into bit codes, and codes into rows.
#pragma once

#include <cstring>
#include <span>

#include "cpu/loops/simd.hpp"

namespace halfnn::kernels::cpu {

inline BitCode::Tail tail_of(const BitCode& code, const std::byte* bytes) {
  BitCode::Tail tail{};
  std::memcpy(&tail, bytes + code.tail_offset(), sizeof tail);
  return tail;
}

/// Does what BitCoder::encode does.
void encode_bits(Rows rows, std::span<const std::int32_t> labels,
                 std::span<const std::int64_t> homes, const Lists& lists, Rows codes,
                 const InnerLoops& loops, int threads);

/// Writes a padded row of floats. It is the centroid of list `number`, plus the multiple of the
/// code's levels that is nearest to the residual.
void decode_bits(const Lists& lists, int number, const std::byte* bytes, float* row);

}  // namespace halfnn::kernels::cpu
