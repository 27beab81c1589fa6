#include "cpu/lists.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "cpu/rows/codec.hpp"
#include "kernels/host/parallel.hpp"

namespace halfnn::kernels::cpu {
namespace {

/// Returns how many lists a thread should take at once to repay waking it, given that `lists` lists
/// hold `rows` rows in all.
std::int64_t grain_for(std::int64_t lists, std::int64_t rows) {
  return std::max<std::int64_t>(1, (lists << 16) / std::max<std::int64_t>(rows, 1));
}

}  // namespace

void write_terms(const Lists& lists, const List& list, int place, const InnerLoops& loops,
                 std::span<float> spare) {
  if (list.extents == nullptr || lists.holds_bits()) return;
  const auto width = static_cast<int>(spare.size());
  const std::byte* row = row_at(lists, list, place, spare.data());
  const double squares =
      loops.direct(row, lists.decoded_element(), width, spare.data(), Metric::cosine).row_squares;
  const float multiplier = lists.frame.row_multiplier(squares);
  loops.to_frame(row, lists.decoded_element(), width, multiplier, lists.frame.offsets,
                 spare.data());
  const auto framed_squares = static_cast<float>(loops.squares_of(spare.data(), width));
  list.extents[place] = lists.frame.row_extent(squares, framed_squares);
  if (list.multipliers != nullptr) list.multipliers[place] = multiplier;
  if (list.norms != nullptr) list.norms[place] = static_cast<std::int32_t>(squares);
}

void compute_terms(const Lists& lists, const InnerLoops& loops, int threads) {
  constexpr int stretch = 1 << 13;
  const std::int64_t along = ceil_div(lists.longest, stretch);
  const auto compute = [&](std::int64_t first, std::int64_t last) {
    std::vector<float> spare(padded_dim(lists.dim));
    for (std::int64_t item = first; item < last; ++item) {
      const List& list = lists.table[item / along];
      const auto start = static_cast<int>(item % along * stretch);
      for (int place = start; place < std::min(start + stretch, list.size); ++place) {
        write_terms(lists, list, place, loops, spare);
      }
    }
  };
  parallel_for(threads, lists.count * along, grain_for(lists.count * along, 8 * lists.rows),
               compute);
}

void move_rows(std::span<const Move> moves, std::int64_t stride, int threads) {
  std::int64_t rows = 0;
  for (const Move& move : moves) rows += move.from.size;
  const std::int64_t count = std::ssize(moves);
  parallel_for(threads, count, grain_for(count, rows), [&](std::int64_t first, std::int64_t last) {
    for (const Move& move : moves.subspan(first, last - first)) {
      for (int i = 0; i < move.from.size; ++i) {
        const int place = move.from.place_of(i);
        std::memcpy(move.to.rows + (move.at + i) * stride, move.from.rows + place * stride, stride);
        move.copy_terms(place, i);
      }
    }
  });
}

void write_tombstones(std::span<const TombstoneRun> runs) {
  for (const TombstoneRun& run : runs) {
    for (std::uint32_t& tombstone : std::span(run.first, run.count)) {
      std::atomic_ref(tombstone).store(run.value, std::memory_order_relaxed);
    }
  }
}

void filter_rows(const Lists& lists, IdSet allowed, std::span<std::int32_t* const> places,
                 std::span<std::int32_t> counts, int threads) {
  const auto filter_lists = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t number = first; number < last; ++number) {
      const List list = lists.table[number];
      std::int32_t count = 0;
      for (int i = 0; i < list.size; ++i) {
        if (!allowed.contains(list.ids[i]) || list.place_of(i) < 0) continue;
        if (!places.empty()) places[number][count] = i;
        ++count;
      }
      counts[number] = count;
    }
  };
  parallel_for(threads, lists.count, grain_for(lists.count, lists.rows), filter_lists);
}

}  // namespace halfnn::kernels::cpu
