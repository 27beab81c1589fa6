#include "cpu/bits/codes.hpp"

#include <algorithm>
#include <vector>

#include "cpu/bits/rotation.hpp"
#include "kernels/host/parallel.hpp"

namespace halfnn::kernels::cpu {
namespace {

void pack_planes(const BitCode& code, const std::uint8_t* levels, std::byte* planes) {
  for (int plane = 0; plane < code.bits; ++plane) {
    for (int first = 0; first < code.width; first += 8) {
      std::uint64_t eight = 0;
      std::memcpy(&eight, levels + first, sizeof eight);
      // The product gathers the lowest bit of each byte in the top byte.
      *planes++ = static_cast<std::byte>(
          ((eight >> plane) & 0x0101010101010101U) * 0x0102040810204080U >> 56U);
    }
  }
}

}  // namespace

void encode_bits(Rows rows, std::span<const std::int32_t> labels,
                 std::span<const std::int64_t> homes, const Lists& lists, Rows codes,
                 const InnerLoops& loops, int threads) {
  const BitCode& code = lists.encoding.bit_code();
  parallel_for(threads, rows.count, 512, [&](std::int64_t first, std::int64_t last) {
    Rotator rotator(lists, loops);
    std::vector<float> rotated(code.width);
    std::vector<std::uint8_t> levels(code.width);
    for (std::int64_t i = first; i < last; ++i) {
      const bool is_zero = rotator.row(rows.row(i), rows.element, rotated.data()) == 0;
      const Rounded rounded = loops.bits.round_to_levels(rotated.data(), code.centre_of(labels[i]),
                                                         code.width, code.bits, levels.data());
      pack_planes(code, levels.data(), codes.row(i));
      BitCode::Tail tail{rounded.gain, rounded.squares, homes.empty() ? 0 : homes[i]};
      // A zero row is as far from any query as a row at right angles to it.
      if (is_zero && lists.frame.metric == Metric::cosine)
        tail.squares += lists.frame.scale * lists.frame.scale;
      std::memcpy(codes.row(i) + code.tail_offset(), &tail, sizeof tail);
    }
  });
}

void decode_bits(const Lists& lists, int number, const std::byte* bytes, float* row) {
  const BitCode& code = lists.encoding.bit_code();
  std::vector<float> buffers(2 * code.width, 0.5F - static_cast<float>(1 << (code.bits - 1)));
  const std::span values = std::span(buffers).first(code.width);
  for (int plane = 0; plane < code.bits; ++plane) {
    const std::byte* own = bytes + plane * code.plane_bytes();
    for (int d = 0; d < code.width; ++d) {
      values[d] += static_cast<float>(bit_of(own, d) << plane);
    }
  }
  float level_squares = 0;
  for (const float value : values) level_squares += value * value;
  const BitCode::Tail tail = tail_of(code, bytes);
  const float step = tail.gain > 0 ? tail.squares / tail.gain / level_squares : 0;
  const float* centre = code.centre_of(number);
  for (int d = 0; d < code.width; ++d) values[d] = centre[d] + step * values[d];
  rotate_back(code, values.data(), &buffers[code.width]);
  for (int d = 0; d < lists.dim; ++d) {
    // The limits also replace the NaN that a damaged code may give.
    row[d] =
        std::min(FLT_MAX, std::max(-FLT_MAX, (values[d] - code.offsets[d]) / lists.frame.scale));
  }
  std::fill(row + lists.dim, row + padded_dim(lists.dim), 0);
}

}  // namespace halfnn::kernels::cpu
