#include "lists.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "kernels/parallel.hpp"

namespace halfnn::kernels::cpu {
namespace {

/// How many of `lists`, which hold `rows` together, repay starting a thread.
std::int64_t grain_for(std::int64_t lists, std::int64_t rows) {
  return std::max<std::int64_t>(1, (lists << 16) / std::max<std::int64_t>(rows, 1));
}

}  // namespace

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

void stamp_rows(std::span<const Stamping> stampings) {
  for (const Stamping& stamping : stampings) {
    for (std::uint32_t& stamp : std::span(stamping.first, stamping.count)) {
      std::atomic_ref(stamp).store(stamping.value, std::memory_order_relaxed);
    }
  }
}

void sift_rows(const Lists& lists, IdSet allowed, std::span<std::int32_t* const> picks,
               std::span<std::int32_t> counts, int threads) {
  const auto sift = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t number = first; number < last; ++number) {
      const List list = lists.table[number];
      std::int32_t count = 0;
      for (int i = 0; i < list.size; ++i) {
        if (!allowed.contains(list.ids[i]) || list.place_of(i) < 0) continue;
        if (!picks.empty()) picks[number][count] = i;
        ++count;
      }
      counts[number] = count;
    }
  };
  parallel_for(threads, lists.count, grain_for(lists.count, lists.rows), sift);
}

}  // namespace halfnn::kernels::cpu
