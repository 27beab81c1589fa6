// Encodes and decodes rows on the host.
#pragma once

#include <algorithm>
#include <span>

#include "cpu/loops/simd.hpp"

namespace halfnn::kernels::cpu {

/// Writes the 8-bit code of a padded vector, whose `values` it overwrites. Throws QueryNotFinite.
void quantize(const InnerLoops& loops, const Quantizer& quantizer, bool query,
              std::span<float> values, std::byte* code);

/// Does what Editor::encode does.
void encode(Rows rows, std::span<const std::int32_t> labels, const Lists& lists, Rows codes,
            const InnerLoops& loops, int threads);

/// Returns the row at a place, padded and in the lists' decoded element type. A row that is stored
/// in that form is returned in place. Any other is copied to `spare`, which has room for a padded
/// row of floats.
inline const std::byte* row_at(const Lists& lists, const List& list, int place, float* spare) {
  const std::int64_t stride = lists.stride();
  const std::byte* held = list.rows + place * stride;
  auto* bytes = reinterpret_cast<std::byte*>(spare);
  if (lists.encoding.is_coded()) {
    decode(lists, list.number, held, spare);
  } else if (stride != lists.padded_bytes()) {
    std::fill(std::copy_n(held, stride, bytes), bytes + lists.padded_bytes(), std::byte{0});
  } else {
    return held;
  }
  return bytes;
}

}  // namespace halfnn::kernels::cpu
