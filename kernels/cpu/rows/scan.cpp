#include "cpu/rows/scan.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "cpu/rows/scanner.hpp"
#include "kernels/host/interrupt.hpp"
#include "kernels/host/parallel.hpp"

namespace halfnn::kernels::cpu {
namespace {

/// A thread is worth waking only for at least this many multiply-adds.
constexpr std::int64_t work_per_thread = 1 << 22;
/// Reading a word of a row from memory takes about as long as multiplying it by this many queries.
constexpr std::int64_t queries_per_read = 8;

/// Cuts the scan into numbered work items. Consecutive items of a list take different queries, so
/// that threads seldom contend for a shortlist. An item is short enough for an interrupt to be
/// noticed soon.
class WorkItems {
 public:
  WorkItems(const Batch& batch, const Visitors& visitors, int threads)
      : batch_(batch), visitors_(visitors), firsts_(batch.lists().count + 1) {
    const Lists& lists = batch.lists();
    const int panel_rows = Panels::tile_rows(batch);
    const int rows =
        panel_rows * std::clamp(ceil_div(lists.longest, panel_rows) / (8 * threads), 64, 256);
    cuts_ = {Cut{panel_rows, rows / panel_rows},
             Cut{InPlace::tile_rows(batch), ceil_div(rows, InPlace::tile_rows(batch))}};
    for (int list = 0; list < lists.count; ++list) {
      firsts_[list + 1] = firsts_[list];
      const std::int64_t queries = std::ssize(visitors.of(list));
      if (queries == 0) continue;
      const int size = lists.table[list].size;
      const Cut& cut = cuts_[static_cast<int>(InPlace::suits(batch, queries))];
      firsts_[list + 1] += ceil_div(queries, batch.item_queries()) *
                           ceil_div(ceil_div(size, cut.tile_rows), cut.item_turns);
      work_ += std::max(queries, queries_per_read) * size * batch.row_words();
    }
  }

  std::int64_t count() const { return firsts_.back(); }
  std::int64_t work() const { return work_; }

  WorkItem operator[](std::int64_t item) const {
    const auto list =
        static_cast<int>(std::ranges::upper_bound(firsts_, item) - firsts_.begin() - 1);
    const std::span<const int> queries = visitors_.of(list);
    const bool in_place = InPlace::suits(batch_, std::ssize(queries));
    const Cut& cut = cuts_[static_cast<int>(in_place)];
    const std::int64_t most = batch_.item_queries();
    const std::int64_t across = ceil_div(std::ssize(queries), most);
    const std::int64_t first = (item - firsts_[list]) % across * most;
    const auto turn = static_cast<int>((item - firsts_[list]) / across * cut.item_turns);
    const int tiles = ceil_div(batch_.lists().table[list].size, cut.tile_rows);
    return {list, turn, std::min(turn + cut.item_turns, tiles),
            queries.subspan(first, std::min(most, std::ssize(queries) - first)), in_place};
  }

 private:
  struct Cut {
    int tile_rows;
    int item_turns;
  };

  const Batch& batch_;
  const Visitors& visitors_;
  std::array<Cut, 2> cuts_{};  ///< The first is for Panels, and the second for InPlace.
  ArenaVector<std::int64_t> firsts_;
  std::int64_t work_ = 0;
};

}  // namespace

void scan_rows(const Batch& batch, const Visitors& visitors, Shortlists& shortlists, int threads) {
  const WorkItems items(batch, visitors, threads);
  Ties ties(batch, shortlists.k());
  std::atomic<std::int64_t> ticket = 0;
  const std::int64_t workers = std::clamp<std::int64_t>(items.work() / work_per_thread, 1, threads);
  parallel_for(threads, workers, 1, [&](std::int64_t /*first*/, std::int64_t /*last*/) {
    // A worker that fails takes the remaining tickets with it, so that the others stop too.
    const auto take_all = [&](std::atomic<std::int64_t>* next) { *next = items.count(); };
    const std::unique_ptr<std::atomic<std::int64_t>, decltype(take_all)> ending(&ticket, take_all);
    Scanner scanner(batch, shortlists, ties);
    for (std::int64_t item = ticket++; item < items.count(); item = ticket++) {
      if (items.work() > work_per_thread) poll_interrupt();
      scanner.scan(items[item]);
    }
  });
}

}  // namespace halfnn::kernels::cpu
