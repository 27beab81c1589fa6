// The two ways in which rows are compressed. docs/compression.md explains them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/frame.hpp"

namespace halfnn::kernels {

struct Lists;

/// Product quantisation. A row's column pairs are shared out among `code_bytes` subspaces, and each
/// byte of its code names the word that is nearest to its residual there.
///
/// Column d decodes to `(word + (centre - offsets[d])) / scale`, in floats. Lists of codes are
/// searched as lists of f32 rows with those values would be.
struct Codebook {
  static constexpr int words = 256;

  int code_bytes = 0;  ///< 0 for lists of another kind.
  int pairs = 0;       ///< Of columns, without the padding.
  /// Pair p of word w is the half2 at `table[p * words + w]`. Zeros pad it to a multiple of 16
  /// pairs.
  const void* table = nullptr;
  const void* centres = nullptr;  ///< Each list's centroid, as a padded row of halves.
  /// For each four pairs: in bits 16 to 30, the first 32-bit word of a code that they need; in bit
  /// 31, whether they need the next too; in the low four nibbles, their bytes among those eight.
  const std::uint32_t* routes = nullptr;
  float rounding = 0;  ///< How far, in the frame, floats can round a decoded row.

  // In host memory on every back end.
  const float* host_words = nullptr;    ///< Subspace by subspace, and word by word within each.
  const float* host_origins = nullptr;  ///< `centre - offsets`, padded, for each list.

  constexpr explicit operator bool() const { return code_bytes > 0; }
  constexpr int first_pair(int subspace) const {
    return (subspace * pairs + code_bytes - 1) / code_bytes;
  }
  constexpr int subspace_of(int pair) const {
    return (pair < pairs ? pair : pairs - 1) * code_bytes / pairs;
  }
};

/// 8-bit storage. A vector is framed, perhaps rotated, multiplied by `gain`, and rounded into
/// [-127, 127]. Queries are too, so the lists are searched as any i8 lists are.
///
/// The rotation flips some signs and then takes the Hadamard transform of each `block` columns.
struct Quantizer {
  static constexpr int widest_block = 128;
  static constexpr float largest = 127;

  float gain = 0;  ///< 0 for lists of another kind.
  int block = 1;   ///< 1 for no rotation, or a power of two from 16 that divides the padded width.
  Frame frame{};
  const float* host_offsets = nullptr;  ///< The frame's, padded.

  constexpr explicit operator bool() const { return gain > 0; }

  static constexpr bool flips(int column) {
    const std::uint32_t mixed = static_cast<std::uint32_t>(column + 1) * 0x9e3779b1U;
    return ((mixed ^ (mixed >> 15U)) * 0x85ebca6bU) >> 31U != 0;
  }

  /// Any length of an inner-product query ranks rows alike, so it is given the whole range.
  HALFNN_ANYWHERE float gain_for(bool query, float largest_value) const {
    if (!query || frame.metric != Metric::ip) return gain;
    return largest_value > 0 ? largest / largest_value : 0;
  }

  HALFNN_ANYWHERE static float rounded(float value) {
    return std::rint(std::fmin(std::fmax(value, -largest), largest));
  }

  /// `value` has been rotated back.
  HALFNN_ANYWHERE float decoded(float value, float offset) const {
    return std::fma(value, 1 / (gain * static_cast<float>(block)), -offset) / frame.scale;
  }
};

/// The Quantizer's rotation of a padded vector. Its length grows by the root of `block`.
void rotate(std::span<float> values, int block);

/// Writes the padded f32 row that a code, in host memory, of list `number` stands for.
void decode(const Lists& lists, int number, const std::byte* code, float* row);

}  // namespace halfnn::kernels
