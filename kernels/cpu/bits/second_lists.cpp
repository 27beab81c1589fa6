#include "cpu/bits/second_lists.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cpu/bits/codes.hpp"
#include "kernels/host/parallel.hpp"

namespace halfnn::kernels::cpu {
namespace {

float squared_distance(const float* a, const float* b, int width) {
  float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(16)
  for (int d = 0; d < width; ++d) sum += (a[d] - b[d]) * (a[d] - b[d]);
  return sum;
}

/// The address of the row whose code lies at a place of a second list. It is -1 if there is no such
/// row, which only a file that was tampered with can cause.
///
/// The row is the first with its id, going down from where it last lay. A later row with that id
/// would have replaced it, and so would have removed this code.
std::int64_t home_of(const Lists& codes, const List& second, int place) {
  const BitCode& code = codes.encoding.bit_code();
  const std::int64_t last_known = tail_of(code, second.rows + place * codes.stride()).home;
  const int number = list_in(last_known);
  if (number < 0 || number >= code.centroids) return -1;
  const List& own = codes.table[number];
  for (int at = std::min(place_in(last_known), own.used_places() - 1); at >= 0; --at) {
    if (own.ids[at] == second.ids[place]) return address_of(number, at);
  }
  return -1;
}

}  // namespace

// A query misses a row's own list when it lies along the row's residual. The second residual should
// therefore be short, and also have little length along the first, as the SOAR paper proposes.
int second_centroid(const BitCode& code, std::span<std::uint64_t> nearest) {
  const auto squares_in = [](std::uint64_t key) {
    return from_ordered_bits(static_cast<std::uint32_t>(key >> 32U));
  };
  std::ranges::sort(nearest);
  const float own_squares = squares_in(nearest[0]);
  int best = list_of(nearest[1]);
  float lowest = INFINITY;
  for (const std::uint64_t key : nearest.subspan(1)) {
    const float squares = squares_in(key);
    if (!(squares < lowest) || own_squares == 0) break;
    const float apart = squared_distance(code.centre_of(list_of(nearest[0])),
                                         code.centre_of(list_of(key)), code.width);
    const float product = (squares + own_squares - apart) / 2;
    if (const float cost = squares + product * product / own_squares; cost < lowest) {
      lowest = cost;
      best = list_of(key);
    }
  }
  return best;
}

void relink(const Lists& codes, std::span<const std::int32_t> numbers, int threads) {
  const std::int64_t offset =
      codes.encoding.bit_code().tail_offset() + offsetof(BitCode::Tail, home);
  parallel_for(threads, std::ssize(numbers), 16, [&](std::int64_t first, std::int64_t last) {
    for (const std::int32_t number : numbers.subspan(first, last - first)) {
      const List& list = codes.table[number];
      for (int place = 0; place < list.size; ++place) {
        const std::int64_t home = home_of(codes, list, place);
        std::memcpy(list.rows + place * codes.stride() + offset, &home, sizeof home);
      }
    }
  });
}

void find_homes(const Lists& codes, std::span<std::int64_t> addresses, int depth, int most,
                int threads) {
  const BitCode& code = codes.encoding.bit_code();
  const auto find = [&](std::int64_t first, std::int64_t last) {
    ArenaVector<std::uint64_t> slots(std::bit_ceil(2U * depth));
    const IdSet seen{slots.data(), std::ssize(slots), true};
    for (std::int64_t q = first; q < last; ++q) {
      const std::span all = addresses.subspan(q * depth, depth);
      const std::span hits(all.begin(), std::ranges::find(all, -1));
      for (const std::int64_t hit : hits) {
        const List& list = codes.table[list_in(hit)];
        __builtin_prefetch(list.rows + place_in(hit) * codes.stride() + code.tail_offset());
        __builtin_prefetch(list.ids + place_in(hit));
      }
      std::ranges::fill(slots, IdSet::vacant);
      int kept = 0;
      for (std::int64_t hit : hits) {
        if (kept == most) break;
        if (list_in(hit) >= code.centroids)
          hit = home_of(codes, codes.table[list_in(hit)], place_in(hit));
        if (hit < 0 || seen.contains(hit)) continue;
        slots[seen.slot_of(hit)] = all[kept++] = hit;
      }
      std::ranges::fill(all.subspan(kept), -1);
    }
  };
  parallel_for(threads, std::ssize(addresses) / depth, ceil_div(16'384, depth), find);
}

}  // namespace halfnn::kernels::cpu
