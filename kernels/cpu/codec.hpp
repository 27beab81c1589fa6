// Encodes and decodes rows on the host.
#pragma once

#include <algorithm>
#include <span>

#include "cpu/simd.hpp"

namespace halfnn::kernels::cpu {

/// Spoils `values`, a padded vector. Throws QueryNotFinite.
void quantize(const InnerLoops& loops, const Quantizer& quantizer, bool query,
              std::span<float> values, std::byte* code);

/// As Backend::encode.
void encode(Rows rows, std::span<const std::int32_t> labels, const Lists& lists, Rows codes,
            const InnerLoops& loops, int threads);

/// The padded row of `lists.element` at a place: itself, or else a copy or its decoding in `spare`,
/// which holds a padded row of floats.
inline const std::byte* row_at(const Lists& lists, const List& list, int place, float* spare) {
  const std::byte* held = list.rows + place * lists.stride();
  auto* bytes = reinterpret_cast<std::byte*>(spare);
  if (lists.decodes()) {
    decode(lists, list.number, held, spare);
  } else if (lists.stride() % (chunk_elements * size_of(lists.element)) != 0) {
    std::fill(std::copy_n(held, lists.stride(), bytes),
              bytes + padded_dim(lists.dim) * size_of(lists.element), std::byte{0});
  } else {
    return held;
  }
  return bytes;
}

}  // namespace halfnn::kernels::cpu
