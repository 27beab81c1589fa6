#include "search.hpp"

#include <algorithm>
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
    upload_rows(task_.queries.slice(first_, count_), scratch_.dense_queries, scratch_.queries,
                stream_);
    timer_.finished("upload");
    *signals_ = {};
    measure_queries(scratch_.queries, task_.lists.decoded(), scratch_.facts, signals_, stream_);
    if (scratch_.operands != nullptr)
      check(cudaEventRecord(measured_, stream_), "marking a stream");
    if (!task_.probes_all()) pick();
    choose_comparison();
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

  void scan() {
    const Scratch& s = scratch_;
    const auto scan_lists = task_.lists.book                            ? scan_codes
                            : is_integral(comparison_.operands.element) ? scan_bytes
                                                                        : scan_halves;
    group_pairs(s.probes, count_, task_.lists, s.bound, s.scan, stream_);
    timer_.finished("pick");
    fill_bytes(s.groups.costs, 0xff, std::int64_t{count_} * s.groups.per_query, stream_);
    scan_lists(comparison_, s.bound, s.groups, multiprocessors_, stream_);
    set_bounds(comparison_, s.groups, task_.k, s.survivors, stream_);
    timer_.finished("bound");
    scan_lists(comparison_, s.scan, s.survivors, multiprocessors_, stream_);
    timer_.finished("scan");
    if (comparison_.exact()) return;
    rescore(comparison_, task_.k, s.survivors, stream_);
    timer_.finished("rescore");
  }

  void select() {
    if (task_.k > most_block_k) {
      select_by_sorting(scratch_, stream_);
      timer_.finished("select");
      return retry(overflowed_queries());
    }
    // Overflow is rare, so the results are sent before the host knows of any.
    select_best(scratch_.survivors, count_, scratch_.results, &signals_->overflowed, stream_);
    timer_.finished("select");
    download();
    if (signals_->overflowed == 0 && task_.profile == nullptr) return;
    const std::vector<int> queries = overflowed_queries();
    if (!queries.empty()) retry(queries);
  }

  std::vector<int> overflowed_queries() const {
    std::vector<int> counts(count_);
    copy(counts.data(), scratch_.survivors.counts, count_, stream_);
    wait(stream_);
    std::vector<int> queries;
    for (int q = 0; q < count_; ++q) {
      if (counts[q] > scratch_.survivors.capacity) queries.push_back(q);
      if (task_.profile != nullptr) task_.profile->survivors += counts[q];
    }
    return queries;
  }

  void retry(const std::vector<int>& queries) {
    if (!queries.empty()) {
      search_directly(scratch_, comparison_, queries, stream_);
      timer_.finished("retry");
      if (task_.profile != nullptr) task_.profile->retried += std::ssize(queries);
    }
    download();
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
