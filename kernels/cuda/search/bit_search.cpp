#include "cuda/search/bit_search.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "cuda/search/bit_scratch.hpp"
#include "cuda/search/delivery.hpp"
#include "cuda/search/scratch.hpp"
#include "kernels/host/interrupt.hpp"

namespace halfnn::kernels::gpu {
namespace {

/// Searches as many of a task's queries as fit the scratch together.
class BitBatch {
 public:
  BitBatch(const SearchTask& task, const Reranking* reranking, const BitScratch& scratch,
           Workspace& workspace, const Gpu& gpu)
      : task_(task),
        reranking_(reranking),
        count_(static_cast<int>(task.queries.count)),
        s_(scratch),
        workspace_(workspace),
        mailbox_(workspace.mailbox()),
        chain_{workspace.stream(), gpu.can.dependent_launch},
        gpu_(gpu),
        timer_(task.profile, workspace.stream()) {
    s_.queries.count = s_.sweep.members = s_.visits.queries = count_;
    s_.deferred.signals = &mailbox_.signals;
    s_.estimator.conditions = s_.conditions.view(task.conditions);
    if (const GivenLists* given = task.given()) s_.sweep.lists = given->lists;
  }

  void run(MemoryPool& pool) {
    admit_and_pick();
    if (!s_.plan.tests_afterwards) send_conditions();
    if (!s_.plan.sweeps) scan();
    const Delivery delivery(task_, s_.results, workspace_);
    s_.plan.sweeps ? sweep(s_.sweep) : finish();
    delivery.finish(chain_, timer_);
    if (mailbox_.signals.not_finite != 0) throw QueryNotFinite();
    if (!s_.plan.sweeps && (mailbox_.signals.overflowed != 0 || task_.profile != nullptr)) {
      if (sweep_overflowed(pool)) delivery.finish(chain_, timer_);
    }
    timer_.report();
    task_.count_retried(mailbox_.signals.retried);
  }

 private:
  /// Up to the choice of its lists, a query's work needs no other query. So that work starts on
  /// each part of a large upload while the next is on its way.
  void admit_and_pick() {
    // This many queries about fill a GPU with blocks that multiply centroids.
    constexpr std::int64_t query_step = 1024;
    timer_.start("upload");
    mailbox_.signals = {};
    Matrix arrived = task_.queries;
    Tally* tallies = s_.visits.probes.tallies;
    if (const std::int64_t bytes = count_ * arrived.row_bytes();
        arrived.device == nullptr && bytes <= std::ssize(mailbox_.queries)) {
      arrived.data = std::memcpy(mailbox_.queries.data(), arrived.row(0), bytes);
      admit_part(arrived, 0, count_, tallies);
    } else if (arrived.device != nullptr) {
      read_in_place(arrived, s_.queries);
      admit_part(arrived, 0, count_, tallies);
    } else {
      arrived.data = s_.dense_queries;
      read_in_place(arrived, s_.queries);
      const auto on_arrival = [&](std::int64_t first, std::int64_t count) {
        admit_part(arrived, first, count, std::exchange(tallies, nullptr));
      };
      const bool in_parts = task_.profile == nullptr;
      workspace_.staging().upload(s_.dense_queries, task_.queries, task_.threads, chain_.stream,
                                  query_step, in_parts ? on_arrival : Staging::OnArrival());
      if (!in_parts) on_arrival(0, count_);
    }
    if (task_.nearest() != nullptr) return;
    if (s_.plan.sweeps) return number_sweep(s_.sweep, s_.estimator.probed, chain_);
    tally_lists(s_.sweep.lists, count_, s_.visits.probes, chain_.stream);
  }

  /// Admits some of the queries, and chooses their lists unless those are given.
  void admit_part(const Matrix& arrived, std::int64_t first, std::int64_t count,
                  Tally* tallies_to_clear) {
    const Rows queries = s_.queries.slice(first, count);
    Estimator own = s_.estimator;
    own.queries = own.queries.from(first);
    if (s_.table.count > 0) own.shortlist = own.shortlist.from(first);
    admit_bit_queries({arrived.row(first), arrived.row_bytes()}, queries, own,
                      task_.lists.ranks_in_integers(), s_.facts + first, &mailbox_.signals,
                      tallies_to_clear, {chain_.stream});
    if (s_.table.count > 0) {
      timer_.start("score");
      multiply_centroids(own.shortlist, count, s_.table, gpu_.multiprocessors, chain_);
    }
    timer_.start("pick");
    if (task_.nearest() == nullptr) return;
    // In a batch, the sweep has room for the deferred queries alone, and numbers their tiles
    // itself.
    int* first_tiles = s_.plan.sweeps ? s_.sweep.first_tiles : nullptr;
    const Choice choice{s_.chosen,        s_.visits.probes,          own.probed,
                        s_.plan.thinning, s_.plan.fewest_near_tiles, first_tiles};
    choose_lists(own.shortlist, queries, s_.table, choice.from(first), chain_);
  }

  void scan() {
    timer_.start("group");
    group_visitors(s_.estimator, s_.visits, chain_);
    timer_.start("bound");
    Estimator passes = s_.estimator;
    if (s_.plan.tests_afterwards) passes.conditions = {};
    bound_bits(passes, s_.visits, chain_);
    limit_visitors(s_.visits, s_.plan.bounded_by, s_.hits.survivors, chain_);
    timer_.start("scan");
    scan_bits(passes, s_.visits, s_.hits.survivors, chain_);
    if (!s_.plan.tests_afterwards) return;
    send_conditions();
    keep_matching_survivors(s_.estimator, count_, depth(), s_.plan.bounded_by, s_.hits.survivors,
                            chain_);
  }

  /// This is done as late as it can be, so that the GPU is busy while the host packs them.
  void send_conditions() {
    s_.conditions.send(task_.conditions, count_, workspace_.parcels(), chain_);
  }

  int depth() const { return reranking_ == nullptr ? task_.k : reranking_->depth; }

  Finish reranked() const {
    return {task_.lists,
            s_.queries,
            depth(),
            s_.hits.survivors,
            s_.results,
            reranking_->resolves_doubts,
            s_.plan.sweeps ? &mailbox_.signals.retried : nullptr,
            s_.crews};
  }

  void finish() {
    timer_.start(reranking_ == nullptr ? "select" : "rerank");
    if (reranking_ == nullptr)
      return s_.hits.select({.queries = s_.queries, .operands = {}}, s_.results, &mailbox_.signals,
                            chain_);
    finish_batch(s_.estimator, reranked(), s_.deferred, s_.plan.finish_threads, chain_);
    Sweep deferred = s_.sweep;
    deferred.queries = s_.deferred.queries;
    deferred.members = s_.deferred.room;
    deferred.counted = s_.deferred.count;
    if (deferred.members > 0) retry(deferred);
  }

  void retry(const Sweep& some) {
    timer_.start("retry");
    number_sweep(some, s_.estimator.probed, chain_);
    sweep(some);
  }

  void sweep(const Sweep& sweep) {
    if (s_.plan.sweeps) timer_.start("scan");
    sweep_bits(s_.estimator, sweep, s_.plan.sweep_warps, chain_);
    if (s_.plan.sweeps) timer_.start(reranking_ == nullptr ? "select" : "rerank");
    if (reranking_ != nullptr) return finish_sweep(s_.estimator, sweep, reranked(), chain_);
    sift(s_.estimator, sweep, task_.k, s_.hits.survivors, chain_);
    if (s_.plan.sweeps) finish();
  }

  /// Sweeps for the queries whose survivors did not fit or that could not be deferred, and returns
  /// whether there were any.
  bool sweep_overflowed(MemoryPool& pool) {
    std::vector<int> counts(count_);
    copy(counts.data(), s_.hits.survivors.counts, count_, chain_.stream);
    wait(chain_.stream);
    std::vector<int> queries;
    for (int q = 0; q < count_; ++q) {
      if (task_.profile != nullptr) task_.profile->survivors += std::abs(counts[q]);
      if (counts[q] > s_.hits.survivors.capacity) queries.push_back(q);
    }
    if (queries.empty()) return false;
    task_.count_retried(std::ssize(queries));

    Sweep some = s_.sweep;
    const std::int64_t most = std::clamp<std::int64_t>(
        std::min(MemoryPool::largest_pooled, gpu_.overrides.scratch_bytes) / 2 /
            (4 * tile_rows * (some.tiles_each + 1)),
        1, std::ssize(queries));
    const auto lay_out = [&](Carver carver) {
      some.queries = carver.take<int>(std::ssize(queries));
      carve_sweep(carver, some, most);
      return carver.used();
    };
    retry_memory_ = pool.allocate(lay_out(Carver()), "scratch");
    lay_out(Carver(retry_memory_.get()));
    copy(const_cast<int*>(some.queries), queries.data(), std::ssize(queries), chain_.stream);
    for (std::int64_t left = std::ssize(queries); left > 0;
         left -= most, some.queries += some.members) {
      some.members = static_cast<int>(std::min(most, left));
      retry(some);
    }
    if (reranking_ == nullptr) finish();
    return true;
  }

  const SearchTask& task_;
  const Reranking* reranking_;
  int count_;
  BitScratch s_;
  Workspace& workspace_;
  Mailbox& mailbox_;
  Chain chain_;
  const Gpu& gpu_;
  StageTimer timer_;
  Buffer retry_memory_;
};

}  // namespace

void search_bits(const SearchTask& task, const Reranking* reranking, Workspace& workspace,
                 MemoryPool& pool, const Gpu& gpu) {
  SearchTask scan = task;
  if (reranking != nullptr) {
    scan.lists = reranking->codes;
    scan.k = reranking->depth;
    scan.output.form = OutputForm::addresses;
  }
  const BitScratch scratch = reserve_scratch(
      scan, workspace, gpu, [&](Carver& carver, std::int64_t batch, const Gpu& limited) {
        return BitScratch(carver, task, scan, batch, limited);
      });
  for (std::int64_t first = 0; first < task.queries.count; first += scratch.queries.count) {
    if (first > 0) poll_interrupt();
    const SearchTask part =
        task.part(first, std::min(scratch.queries.count, task.queries.count - first));
    BitBatch(part, reranking, scratch, workspace, gpu).run(pool);
  }
}

}  // namespace halfnn::kernels::gpu
