#include "search.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "retry.hpp"
#include "scratch.hpp"
#include "stage_timer.hpp"

namespace halfnn::kernels::gpu {
namespace {

/// The queries of a task that fit the scratch together.
class Batch {
 public:
  Batch(const SearchTask& task, std::int64_t first, const Scratch& scratch, Workspace& workspace,
        int multiprocessors, bool whole_codebook)
      : task_(task),
        first_(first),
        count_(static_cast<int>(std::min(scratch.queries.count, task.queries.count - first))),
        scratch_(scratch),
        stream_(workspace.stream()),
        measured_(workspace.event()),
        signals_(workspace.signals()),
        multiprocessors_(multiprocessors),
        whole_codebook_(whole_codebook),
        timer_(task.profile, stream_) {
    scratch_.queries.count = count_;
  }

  void run() {
    const Matrix given = task_.queries.slice(first_, count_);
    // The queries of a search of centroids are this back end's own.
    if ((given.device != nullptr || task_.as_scorer) && can_be_read_in_place(given)) {
      scratch_.queries.data = const_cast<std::byte*>(given.row(0));
    } else {
      upload_rows(given, scratch_.dense_queries, scratch_.queries, stream_);
    }
    timer_.finished("upload");
    *signals_ = {};
    measure_queries(scratch_.queries, task_.lists.decoded(), scratch_.facts, signals_, stream_);
    if (scratch_.operands != nullptr)
      check(cudaEventRecord(measured_, stream_), "marking a stream");
    if (!task_.probes_all()) pick();
    choose_comparison();
    bound();
    scan();
    select();
    timer_.report();
  }

 private:
  void pick() {
    fill_bytes(scratch_.probes.tallies, 0, task_.lists.count, stream_);
    if (task_.chosen != nullptr) {
      return tally_lists(task_.chosen + first_ * task_.probes, count_, scratch_.probes, stream_);
    }
    score_centroids(scratch_.queries, scratch_.facts, task_.centroids, scratch_.scores, stream_);
    timer_.finished("score");
    pick_lists(scratch_.scores, count_, task_.centroids, scratch_.probes, stream_);
  }

  /// Queries of another type than the rows' must have been seen first. The GPU is busy scoring
  /// while the host waits for that.
  void choose_comparison() {
    const Lists& lists = task_.lists;
    Rows queries = scratch_.queries;
    Rows operands = queries;
    if (scratch_.operands != nullptr) {
      check(cudaEventSynchronize(measured_), "measuring queries");
      if (signals_->not_finite != 0) throw QueryNotFinite();
      operands.data = scratch_.operands;
      operands.element = operand_for(lists.element, signals_->misfit == 0);  // Codes always fit.
      if (lists.quantizer) {
        quantize(queries, lists.quantizer, operands, scratch_.facts, stream_);
        queries = operands;
      } else {
        make_operands(queries, scratch_.facts, lists.frame, operands, stream_);
      }
    }
    comparison_ = Comparison::of(task_, queries, operands, scratch_.facts);
    scratch_.bound.shape.queries_per_item = scratch_.scan.shape.queries_per_item =
        queries_per_item(lists, operands.element, whole_codebook_);
  }

  void scan_lists(const Pass& pass, const ScanTarget& target) const {
    const auto scan = task_.lists.book                            ? scan_codes
                      : is_integral(comparison_.operands.element) ? scan_bytes
                                                                  : scan_halves;
    scan(comparison_, pass, target, multiprocessors_, stream_);
  }

  void bound() {
    const Scratch& s = scratch_;
    group_pairs(s.probes, count_, task_.lists, s.bound, s.scan, stream_);
    timer_.finished("pick");
    fill_bytes(s.groups.costs, 0xff, std::int64_t{count_} * s.groups.per_query, stream_);
    scan_lists(s.bound, s.groups);
    set_bounds(comparison_, s.groups, task_.k, s.survivors, stream_);
    timer_.finished("bound");
  }

  void scan() {
    scan_lists(scratch_.scan, scratch_.survivors);
    timer_.finished("scan");
    if (comparison_.exact()) return;
    rescore(comparison_, task_.k, scratch_.survivors, stream_);
    timer_.finished("rescore");
  }

  void select() {
    const bool sorts = task_.k > most_block_k;
    const auto select_in_blocks = [&] {
      select_best(scratch_.survivors, count_, scratch_.results, &signals_->overflowed, stream_);
      timer_.finished("select");
    };
    if (!sorts) {
      // Overflow is rare, so the results are sent before the host knows of any.
      select_in_blocks();
      download();
      if (signals_->overflowed == 0 && task_.profile == nullptr) return;
    }
    const Overflow first = overflow();
    if (task_.profile != nullptr) task_.profile->retried += std::ssize(first.queries);
    if (!sorts && first.queries.empty()) return;
    const std::vector<int> queries = scan_again(first);
    if (sorts) {
      select_by_sorting(scratch_, stream_);
      timer_.finished("select");
    } else {
      select_in_blocks();
    }
    if (!queries.empty()) {
      search_directly(scratch_, comparison_, queries, stream_);
      timer_.finished("retry");
    }
    download();
  }

  struct Overflow {
    std::vector<int> queries;
    std::int64_t survivors = 0;  ///< Of those.
  };

  Overflow overflow() const {
    std::vector<int> counts(count_);
    copy(counts.data(), scratch_.survivors.counts, count_, stream_);
    wait(stream_);
    Overflow found;
    for (int q = 0; q < count_; ++q) {
      if (task_.profile != nullptr) task_.profile->survivors += counts[q];
      if (counts[q] <= scratch_.survivors.capacity) continue;
      found.queries.push_back(q);
      found.survivors += counts[q];
    }
    return found;
  }

  /// Where lists are tight clusters, a sample gives loose bounds. A scan of the whole batch costs
  /// as much as direct distances for a few of its queries, so it is repeated while that helps: it
  /// does not with ties. Returns the queries that still overflow.
  std::vector<int> scan_again(Overflow last) {
    constexpr int queries_per_direct_one = 200;
    bool helps = scratch_.survivors.capacity > task_.k;
    while (helps && std::ssize(last.queries) * queries_per_direct_one >= count_) {
      tighten_bounds(comparison_, task_.k, scratch_.survivors, stream_);
      fill_bytes(scratch_.scan.ticket, 0, 1, stream_);
      scan();
      Overflow next = overflow();
      helps = 4 * next.survivors <= 3 * last.survivors;
      last = std::move(next);
    }
    return std::move(last.queries);
  }

  void download() {
    const std::int64_t values = std::int64_t{count_} * task_.k;
    copy(task_.ids + first_ * task_.k, scratch_.results.ids, values, stream_);
    copy(task_.distances + first_ * task_.k, scratch_.results.distances, values, stream_);
    timer_.finished("download");
    wait(stream_);
  }

  const SearchTask& task_;
  std::int64_t first_;
  int count_;
  Scratch scratch_;
  Comparison comparison_;
  cudaStream_t stream_;
  cudaEvent_t measured_;
  Signals* signals_;
  int multiprocessors_;
  bool whole_codebook_;
  StageTimer timer_;
};

/// Lays out the scratch, for smaller batches if the GPU has too little memory free.
Scratch reserve_scratch(const SearchTask& task, Workspace& workspace, CudaTuning tuning,
                        int multiprocessors) {
  constexpr std::int64_t least_budget = 1 << 20;
  for (;; tuning.scratch_bytes /= 2) {
    const std::int64_t batch =
        batch_within(tuning.scratch_bytes, task, plan_search(task, 1, tuning, multiprocessors));
    const SearchPlan plan = plan_search(task, batch, tuning, multiprocessors);
    try {
      std::int64_t bytes = 0;
      const Scratch scratch = workspace.carve([&](Carver& carver) {
        const Scratch carved(carver, task, plan, batch);
        bytes = carver.used();
        return carved;
      });
      if (task.profile != nullptr) {
        task.profile->scratch_bytes = std::max(task.profile->scratch_bytes, bytes);
      }
      return scratch;
    } catch (const OutOfDeviceMemory&) {
      if (tuning.scratch_bytes <= least_budget) throw;
    }
  }
}

}  // namespace

void search_in_batches(const SearchTask& task, Workspace& workspace, const CudaTuning& tuning,
                       int multiprocessors) {
  const Scratch scratch = reserve_scratch(task, workspace, tuning, multiprocessors);
  for (std::int64_t first = 0; first < task.queries.count; first += scratch.queries.count) {
    Batch(task, first, scratch, workspace, multiprocessors, tuning.whole_codebook).run();
  }
}

}  // namespace halfnn::kernels::gpu
