#include "cpu/bits/stretch.hpp"

#include <algorithm>

#include "cpu/bits/codes.hpp"
#include "cpu/bits/queries.hpp"

namespace halfnn::kernels::cpu {
namespace {

int stretch_capacity(const Lists& lists) {
  constexpr int cached_bytes = 256 << 10;
  const int cached = cached_bytes / (2 * lists.planes().tail_offset() + 16);
  return round_up(static_cast<int>(std::clamp<std::int64_t>(2LL * lists.longest, 1, cached)),
                  most_bit_codes);
}

}  // namespace

Stretch::Stretch(const SearchTask& task, const BitLoops& loops)
    : lists_(task.lists),
      code_(lists_.planes()),
      loops_(loops),
      by_address_(task.output.form == OutputForm::addresses),
      capacity_(stretch_capacity(lists_)),
      codes_(loops.tile_codes),
      addresses_(capacity_),
      gains_(capacity_),
      biases_(capacity_),
      nibbles_(std::int64_t{capacity_} * 2 * code_.tail_offset() + line_bytes) {}

// Each tile is transposed as soon as it is full, so that memory delivers the next meanwhile.
int Stretch::add(int number, int first, int most) {
  const int entries = lists_.table[number].size;
  while (first < entries && size_ < most) {
    const int room = loops_.tile_codes - size_ % loops_.tile_codes;
    const int count = std::min(room, entries - first);
    const int full = size_ + room;
    gather(number, first, count);
    first += count;
    if (size_ == full) transpose_last_tile();
  }
  return first;
}

void Stretch::gather(int number, int first, int count) {
  constexpr std::int64_t prefetched_bytes = 4096;
  const List list = lists_.table[number];
  const std::int64_t stride = lists_.stride();
  const std::byte** const codes = &codes_[size_ % loops_.tile_codes];
  std::int64_t* const addresses = &addresses_[size_];
  int live = 0;
  const auto take = [&](int place) {
    codes[live] = list.rows + place * stride;
    addresses[live++] = address_of(number, place);
  };
  if (list.is_plain()) {
    for (int i = 0; i < count; ++i) take(first + i);
  } else {
    for (int i = first; i < first + count; ++i) {
      if (const int place = list.place_of(i); place >= 0) take(place);
    }
  }

  float* const gains = &gains_[size_];
  float* const biases = &biases_[size_];
  const BitCode code = code_;
  const bool has_tail = lists_.frame.metric != Metric::hamming;
  for (int i = 0; i < live; ++i) {
    __builtin_prefetch(codes[i] + prefetched_bytes);
    const BitCode::Tail tail = has_tail ? tail_of(code, codes[i]) : BitCode::Tail{1, 0, 0};
    gains[i] = tail.gain;
    biases[i] = tail.squares;
  }
  if (lists_.frame.metric == Metric::ip) std::fill_n(biases, live, 0);
  size_ += live;
}

void Stretch::pad() {
  const int tile = loops_.tile_codes;
  if (size_ % tile == 0) return;
  for (int i = size_; i < round_up(size_, tile); ++i) {
    codes_[i % tile] = codes_[0];
    gains_[i] = 0;
    biases_[i] = INFINITY;
  }
  transpose_last_tile();
}

void Stretch::transpose_last_tile() {
  const int first = (size_ - 1) / loops_.tile_codes * loops_.tile_codes;
  loops_.transpose(codes_.data(), code_.tail_offset(), nibbles_at(first));
}

BitTiles Stretch::tiles_from(int first) const {
  return {nibbles_at(first), &gains_[first],
          &biases_[first],   ceil_div(std::min(most_bit_codes, size_ - first), loops_.tile_codes),
          code_.width,       code_.bits};
}

std::uint8_t* Stretch::nibbles_at(std::int64_t first) const {
  return line_aligned(nibbles_.data()) + first * 2 * code_.tail_offset();
}

}  // namespace halfnn::kernels::cpu
