#include "cuda/search/search.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "cuda/search/delivery.hpp"
#include "cuda/search/retry.hpp"
#include "cuda/search/scratch.hpp"

namespace halfnn::kernels::gpu {
namespace {

/// The queries of a task that fit the scratch together.
class Batch {
 public:
  Batch(const SearchTask& task, const Scratch& scratch, Workspace& workspace,
        const CudaTuning& tuning, int multiprocessors)
      : task_(task),
        count_(static_cast<int>(task.queries.count)),
        scratch_(scratch),
        workspace_(workspace),
        stream_(workspace.stream()),
        chain_{stream_, tuning.hopper},
        signals_(workspace.signals()),
        tuning_(tuning),
        multiprocessors_(multiprocessors),
        timer_(task.profile, stream_) {
    scratch_.queries.count = count_;
  }

  void run() {
    admit();
    if (!task_.probes_all()) pick();
    choose_comparison();
    cut_work(0, scratch_.pauses ? 1 : 8);
    bound();
    scan();
    if (scratch_.pauses) {
      tighten(false);
      cut_work(1, 8);
      scan();
    }
    if (scratch_.operands != nullptr) await_signals();
    select();
    timer_.report();
  }

 private:
  /// Pinned queries are fetched by a kernel, which on Hopper the scorer need not wait for.
  void admit() {
    timer_.start("upload");
    const Matrix& given = task_.queries;
    const std::byte* source = nullptr;
    // The queries of a search of centroids are this back end's own.
    if (given.device != nullptr || task_.as_scorer) {
      if (!read_in_place(given, scratch_.queries)) upload();
    } else {
      if (Rows unused = scratch_.queries; read_in_place(given, unused)) {
        source = static_cast<const std::byte*>(device_address(unused.data, unused.bytes()));
      }
      if (source == nullptr) upload();
    }
    const bool overlaps = tuning_.hopper && scratch_.scores != nullptr && task_.profile == nullptr;
    if (overlaps) arrivals_ = workspace_.next_arrivals();
    *signals_ = {};
    admit_queries(source, scratch_.queries, task_.lists.decoded(), scratch_.facts, signals_,
                  scratch_.probes.tallies, arrivals_, stream_);
    if (scratch_.scores != nullptr) {
      timer_.start("score");
      score_centroids(scratch_.queries, scratch_.facts, task_.centroids, scratch_.scores,
                      multiprocessors_, stream_, arrivals_);
    }
    if (scratch_.operands != nullptr) {
      check(cudaEventRecord(workspace_.event(), stream_), "marking a stream");
    }
    timer_.start("pick");
  }

  void upload() const {
    upload_rows(task_.queries, scratch_.dense_queries, scratch_.queries, stream_);
  }

  void pick() const {
    if (task_.chosen != nullptr) return tally_lists(task_.chosen, count_, scratch_.probes, stream_);
    pick_lists(scratch_.scores, count_, task_.centroids, scratch_.probes, chain_);
  }

  /// Whether the rows are bytes and the queries, being of another type, may or may not be. The host
  /// then waits to hear, while the GPU is busy picking.
  bool might_fit() const {
    const Lists& lists = task_.lists;
    return is_integral(lists.element) && !lists.quantizer && task_.queries.element != lists.element;
  }

  void await_signals() const {
    check(cudaEventSynchronize(workspace_.event()), "measuring queries");
    if (signals_->not_finite != 0) throw QueryNotFinite();
  }

  void choose_comparison() {
    const Lists& lists = task_.lists;
    Rows queries = scratch_.queries;
    Rows operands = queries;
    if (scratch_.operands != nullptr) {
      if (might_fit()) await_signals();
      operands.data = scratch_.operands;
      operands.element = operand_for(lists.element, !might_fit() || signals_->misfit == 0);
      if (lists.quantizer) {
        quantize(queries, lists.quantizer, operands, scratch_.facts, stream_);
        queries = operands;
      } else {
        make_operands(queries, scratch_.facts, lists.frame, operands, chain_);
      }
    }
    comparison_ = Comparison::of(task_, queries, operands, scratch_.facts);
    bound_pass_ = ready(scratch_.bound.shape, scratch_.probes.near);
    scan_pass_ = ready(scratch_.scan.shape, task_.probes);
  }

  /// Chooses the scan for a pass in which each query visits `probes` lists, and fits it to that.
  ListScan* ready(PassShape& shape, int probes) const {
    const Rows& operands = comparison_.operands;
    if (tuning_.hopper &&
        (tuning_.hopper_always ? !task_.lists.book
                               : suits_hopper(task_.lists, operands, probes, shape.step))) {
      shape.queries_per_item = hopper_queries;
      shape.late_items = multiprocessors_;  // It has one block on each.
      return scan_on_hopper;
    }
    shape.queries_per_item =
        queries_per_item(task_.lists, operands.element, tuning_.whole_codebook);
    return scan_for(comparison_);
  }

  /// Readies both passes, with the scan to read these eighths of each list.
  void cut_work(int first, int last) {
    scratch_.scan.shape.first_eighth = first;
    scratch_.scan.shape.last_eighth = last;
    group_pairs(scratch_.probes, count_, task_.lists, scratch_.bound, scratch_.scan,
                scratch_.groups, chain_);
  }

  void tighten(bool restarts) {
    timer_.start("bound");
    tighten_bounds(comparison_, task_.k, scratch_.survivors, restarts, chain_);
  }

  void bound() {
    timer_.start("bound");
    bound_pass_(comparison_, scratch_.bound, scratch_.groups, multiprocessors_, chain_);
    set_bounds(comparison_, scratch_.groups, task_.k, scratch_.survivors, chain_);
  }

  void scan() {
    timer_.start("scan");
    scan_pass_(comparison_, scratch_.scan, scratch_.survivors, multiprocessors_, chain_);
    candidates_ = !comparison_.exact();
  }

  void select() {
    const Delivery delivery(task_, scratch_.results);
    const bool sorts = task_.k > most_block_k;
    const auto select_in_blocks = [&] {
      timer_.start("select");
      select_best(comparison_, scratch_.survivors, std::exchange(candidates_, false),
                  scratch_.results, &signals_->overflowed, chain_);
    };
    if (!sorts) {
      // Overflow is rare, so the results are sent before the host knows of any.
      select_in_blocks();
      delivery.finish(stream_, timer_);
      if (signals_->overflowed == 0 && task_.profile == nullptr) return;
    }
    const Overflow first = overflow();
    if (task_.profile != nullptr) task_.profile->retried += std::ssize(first.queries);
    if (!sorts && first.queries.empty()) return;
    const std::vector<int> queries = scan_again(first);
    if (sorts) {
      timer_.start("select");
      if (candidates_) rescore(comparison_, task_.k, scratch_.survivors, chain_);
      select_by_sorting(scratch_, stream_);
    } else {
      select_in_blocks();
    }
    if (!queries.empty()) {
      timer_.start("retry");
      search_directly(scratch_, comparison_, queries, stream_);
    }
    delivery.finish(stream_, timer_);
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
      tighten(true);
      cut_work(0, 8);
      scan();
      Overflow next = overflow();
      helps = 4 * next.survivors <= 3 * last.survivors;
      last = std::move(next);
    }
    return std::move(last.queries);
  }

  const SearchTask& task_;
  int count_;
  Scratch scratch_;
  Arrivals arrivals_;
  Comparison comparison_;
  bool candidates_ = false;  ///< Whether the survivors have yet to be rescored.
  ListScan* bound_pass_ = nullptr;
  ListScan* scan_pass_ = nullptr;
  Workspace& workspace_;
  cudaStream_t stream_;
  Chain chain_;
  Signals* signals_;
  const CudaTuning& tuning_;
  int multiprocessors_;
  StageTimer timer_;
};

/// Lays out the scratch, for smaller batches if the GPU has too little memory free.
Scratch reserve_scratch(const SearchTask& task, Workspace& workspace, CudaTuning tuning,
                        int multiprocessors) {
  constexpr std::int64_t least_budget = 1 << 20;
  for (;; tuning.scratch_bytes /= 2) {
    const std::int64_t batch = batch_within(task, tuning, multiprocessors);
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
    const std::int64_t count = std::min(scratch.queries.count, task.queries.count - first);
    Batch(task.part(first, count), scratch, workspace, tuning, multiprocessors).run();
  }
}

}  // namespace halfnn::kernels::gpu
