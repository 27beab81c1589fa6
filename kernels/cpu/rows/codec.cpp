#include "cpu/rows/codec.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "cpu/bits/codes.hpp"
#include "kernels/host/parallel.hpp"

namespace halfnn::kernels {
namespace {

void flip_signs(std::span<float> values) {
  for (int d = 0; d < std::ssize(values); ++d) {
    if (Quantizer::flips(d)) values[d] = -values[d];
  }
}

void hadamard(std::span<float> values, int block) {
  for (int half = 1; half < block; half *= 2) {
    for (int first = 0; first < std::ssize(values); first += 2 * half) {
      for (int d = first; d < first + half; ++d) {
        const float low = values[d];
        values[d] = low + values[d + half];
        values[d + half] = low - values[d + half];
      }
    }
  }
}

/// Copies the words of a code whose subspaces all have this many columns, and returns their end.
template <int Columns>
float* copy_equal_words(const Codebook& book, const std::byte* code, float* row) {
  const float* words = book.host_words;
  for (const std::byte word : std::span(code, book.code_bytes)) {
    std::memcpy(row, words + std::to_integer<int>(word) * Columns, Columns * sizeof(float));
    row += Columns;
    words += Codebook::words * Columns;
  }
  return row;
}

float* copy_words(const Codebook& book, const std::byte* code, float* row) {
  if (book.pairs == book.code_bytes) return copy_equal_words<2>(book, code, row);
  if (book.pairs == 2 * book.code_bytes) return copy_equal_words<4>(book, code, row);
  if (book.pairs == 4 * book.code_bytes) return copy_equal_words<8>(book, code, row);
  // Steps through `first_pair` without dividing.
  const int least_pairs = book.pairs / book.code_bytes;
  const int spare_pairs = book.pairs % book.code_bytes;
  int carried = book.code_bytes - 1;
  float* next = row;
  for (int subspace = 0; subspace < book.code_bytes; ++subspace) {
    const bool longer = (carried += spare_pairs) >= book.code_bytes;
    carried -= longer ? book.code_bytes : 0;
    const int columns = 2 * (least_pairs + static_cast<int>(longer));
    const float* word = book.host_words + (next - row) * Codebook::words +
                        std::to_integer<int>(code[subspace]) * columns;
    for (int d = 0; d < columns; d += 2, next += 2) std::copy_n(word + d, 2, next);
  }
  return next;
}

void decode_words(const Codebook& book, const Lists& lists, int number, const std::byte* code,
                  float* row) {
  const int width = padded_dim(lists.dim);
  std::fill(copy_words(book, code, row), row + width, 0);
  const float* origin = book.host_origins + std::int64_t{number} * width;
  const float unit = 1 / lists.frame.scale;
  for (int d = 0; d < width; ++d) row[d] = (row[d] + origin[d]) * unit;
}

void decode_bytes(const Quantizer& quantizer, int dim, const std::byte* code, float* row) {
  const std::span values(row, padded_dim(dim));
  cpu::widen(code, Element::i8, padded_dim(dim), row);
  if (quantizer.block > 1) {
    hadamard(values, quantizer.block);
    flip_signs(values);
  }
  for (int d = 0; d < dim; ++d) row[d] = quantizer.decoded(row[d], quantizer.host_offsets[d]);
  std::fill(values.begin() + dim, values.end(), 0);
}

}  // namespace

void rotate(std::span<float> values, int block) {
  if (block == 1) return;
  flip_signs(values);
  hadamard(values, block);
}

void decode(const Lists& lists, int number, const std::byte* code, float* row) {
  lists.encoding.match(
      [&](Element element) {
        cpu::widen(code, element, lists.dim, row);
        std::fill(row + lists.dim, row + padded_dim(lists.dim), 0);
      },
      [&](const Codebook& book) { decode_words(book, lists, number, code, row); },
      [&](const Quantizer& quantizer) { decode_bytes(quantizer, lists.dim, code, row); },
      [&](const BitCode&) { cpu::decode_bits(lists, number, code, row); });
}

namespace cpu {

void quantize(const InnerLoops& loops, const Quantizer& quantizer, bool query,
              std::span<float> values, std::byte* code) {
  const Frame& frame = quantizer.frame;
  const auto width = static_cast<int>(values.size());
  const double squares = loops.squares_of(values.data(), width);
  if (!std::isfinite(squares)) throw QueryNotFinite();
  loops.to_frame(reinterpret_cast<const std::byte*>(values.data()), Element::f32, width,
                 query ? frame.query_multiplier(squares) : frame.row_multiplier(squares),
                 query ? frame.query_offsets : frame.offsets, values.data());
  for (float& value : values) value = std::clamp(value, -largest_half, largest_half);
  rotate(values, quantizer.block);
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  const float gain = quantizer.gain_for(query, largest);
  for (const float value : values) {
    *code++ = static_cast<std::byte>(static_cast<std::int8_t>(Quantizer::rounded(value * gain)));
  }
}

namespace {

constexpr std::int64_t encoded_together = 512;

/// Lays out the words column by column, so that one column of all of them is a run of vectors.
std::vector<float> columns_of(const Codebook& book) {
  std::vector<float> columns(2 * book.pairs * Codebook::words);
  const float* next = book.host_words;
  for (int subspace = 0; subspace < book.code_bytes; ++subspace) {
    for (int word = 0; word < Codebook::words; ++word) {
      for (int d = 2 * book.first_pair(subspace); d < 2 * book.first_pair(subspace + 1); ++d) {
        columns[d * Codebook::words + word] = *next++;
      }
    }
  }
  return columns;
}

void encode_words(Rows rows, std::span<const std::int32_t> labels, const Frame& frame,
                  const Codebook& book, Rows codes, const InnerLoops& loops, int threads) {
  const int width = padded_dim(rows.dim);
  const std::vector<float> columns = columns_of(book);
  parallel_for(threads, rows.count, encoded_together, [&](std::int64_t first, std::int64_t last) {
    std::vector<float> values(width);
    for (std::int64_t i = first; i < last; ++i) {
      widen(rows.row(i), rows.element, width, values.data());
      loops.to_frame(rows.row(i), rows.element, width,
                     frame.row_multiplier(loops.squares_of(values.data(), width)), frame.offsets,
                     values.data());
      const Half* centre = static_cast<const Half*>(book.centres) + std::int64_t{labels[i]} * width;
      for (int d = 0; d < width; ++d) {
        values[d] =
            std::clamp(values[d], -largest_half, largest_half) - Traits<Half>::widen(centre[d]);
      }
      std::fill_n(codes.row(i), codes.stride(), std::byte{0});
      for (int subspace = 0; subspace < book.code_bytes; ++subspace) {
        const int start = 2 * book.first_pair(subspace);
        codes.row(i)[subspace] = static_cast<std::byte>(
            loops.nearest_word(&values[start], &columns[start * Codebook::words],
                               2 * book.first_pair(subspace + 1) - start));
      }
    }
  });
}

void encode_bytes(Rows rows, const Quantizer& quantizer, Rows codes, const InnerLoops& loops,
                  int threads) {
  parallel_for(threads, rows.count, encoded_together, [&](std::int64_t first, std::int64_t last) {
    std::vector<float> values(padded_dim(rows.dim));
    for (std::int64_t i = first; i < last; ++i) {
      widen(rows.row(i), rows.element, padded_dim(rows.dim), values.data());
      quantize(loops, quantizer, false, values, codes.row(i));
    }
  });
}

}  // namespace

void encode(Rows rows, std::span<const std::int32_t> labels, const Lists& lists, Rows codes,
            const InnerLoops& loops, int threads) {
  lists.encoding.match(
      [](Element) { throw std::logic_error("plain rows have no codes"); },
      [&](const Codebook& book) {
        encode_words(rows, labels, lists.frame, book, codes, loops, threads);
      },
      [&](const Quantizer& quantizer) { encode_bytes(rows, quantizer, codes, loops, threads); },
      [](const BitCode&) { throw std::logic_error("bit codes come from the BitCoder"); });
}

}  // namespace cpu
}  // namespace halfnn::kernels
