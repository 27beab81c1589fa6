#include "cuda/search/bit_search.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "cuda/plan/knob.hpp"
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
    if (const GivenLists* given = task.given()) s_.sweep.lists = given->lists;
  }

  void run(MemoryPool& pool) {
    admit();
    pick();
    if (!s_.plan.sweeps) scan();
    const Delivery delivery(task_, s_.results, mailbox_);
    s_.plan.sweeps ? sweep(s_.sweep) : finish();
    delivery.finish(chain_, timer_);
    if (mailbox_.signals.not_finite != 0) throw QueryNotFinite();
    if (!s_.plan.sweeps && (mailbox_.signals.overflowed != 0 || task_.profile != nullptr)) {
      if (sweep_overflowed(pool)) delivery.finish(chain_, timer_);
    }
    timer_.report();
    if (task_.profile == nullptr) return;
    int doubts = 0;
    copy(&doubts, s_.doubts, 1, chain_.stream);
    wait(chain_.stream);
    task_.profile->retried += doubts;
  }

 private:
  /// Returns where kernels can read the queries.
  const std::byte* fetch() const {
    const Matrix& given = task_.queries;
    if (given.device != nullptr) return given.row(0);
    const std::int64_t bytes = count_ * given.row_bytes();
    if (bytes <= std::ssize(mailbox_.queries)) {
      std::memcpy(mailbox_.queries.data(), given.row(0), bytes);
      return mailbox_.queries.data();
    }
    workspace_.upload(s_.dense_queries, given.row(0), bytes, task_.threads);
    return s_.dense_queries;
  }

  void admit() {
    timer_.start("upload");
    mailbox_.signals = {};
    if (task_.profile != nullptr) fill_bytes(s_.doubts, 0, 1, chain_.stream);
    Matrix arrived = task_.queries;
    arrived.data = fetch();
    if (arrived.data != mailbox_.queries.data()) read_in_place(arrived, s_.queries);
    admit_bit_queries({arrived.row(0), arrived.row_bytes()}, s_.queries, s_.estimator,
                      task_.lists.ranks_in_integers(), s_.facts, &mailbox_.signals,
                      s_.visits.probes.tallies, {chain_.stream});
    if (s_.table.count == 0) return;
    timer_.start("score");
    multiply_centroids(s_.estimator.shortlist, count_, s_.table, gpu_.multiprocessors, chain_);
  }

  void pick() {
    timer_.start("pick");
    const ProbedLists& probed = s_.estimator.probed;
    if (task_.nearest() != nullptr) {
      choose_lists(s_.estimator.shortlist, s_.queries, s_.table,
                   {s_.chosen, s_.visits.probes, probed, s_.plan.thinning,
                    s_.plan.fewest_near_tiles, s_.sweep.first_tiles},
                   chain_);
    } else if (s_.plan.sweeps) {
      number_sweep(s_.sweep, probed, chain_);
    } else {
      tally_lists(s_.sweep.lists, count_, s_.visits.probes, chain_.stream);
    }
  }

  void scan() {
    timer_.start("group");
    group_visitors(s_.estimator, s_.visits, chain_);
    timer_.start("bound");
    bound_bits(s_.estimator, s_.visits, chain_);
    limit_visitors(s_.visits, depth(), s_.hits.survivors, chain_);
    timer_.start("scan");
    scan_bits(s_.estimator, s_.visits, s_.hits.survivors, chain_);
  }

  int depth() const { return reranking_ == nullptr ? task_.k : reranking_->depth; }

  Finish reranked() const {
    return {task_.lists,
            s_.queries,
            depth(),
            s_.hits.survivors,
            s_.results,
            &mailbox_.signals,
            static_cast<int>(knob("TEAM", 8)),
            static_cast<int>(knob("AHEAD", 0)),
            reranking_->resolves_doubts,
            task_.profile != nullptr ? s_.doubts : nullptr};
  }

  void finish() {
    timer_.start(reranking_ == nullptr ? "select" : "rerank");
    if (reranking_ != nullptr) return finish_batch(s_.estimator, reranked(), chain_);
    s_.hits.select({.queries = s_.queries, .operands = {}}, s_.results, &mailbox_.signals, chain_);
  }

  void sweep(const Sweep& sweep) {
    timer_.start(s_.plan.sweeps ? "scan" : "retry");
    sweep_bits(s_.estimator, sweep, s_.plan.sweep_warps, chain_);
    if (s_.plan.sweeps) timer_.start(reranking_ == nullptr ? "select" : "rerank");
    if (reranking_ != nullptr) return finish_sweep(s_.estimator, sweep, reranked(), chain_);
    sift(s_.estimator, sweep, task_.k, s_.hits.survivors, chain_);
    if (s_.plan.sweeps) finish();
  }

  /// Sweeps for the queries whose survivors did not fit, and returns whether there were any.
  bool sweep_overflowed(MemoryPool& pool) {
    std::vector<int> counts(count_);
    copy(counts.data(), s_.hits.survivors.counts, count_, chain_.stream);
    wait(chain_.stream);
    std::vector<int> queries;
    for (int q = 0; q < count_; ++q) {
      if (task_.profile != nullptr) task_.profile->survivors += counts[q];
      if (counts[q] > s_.hits.survivors.capacity) queries.push_back(q);
    }
    if (queries.empty()) return false;
    if (task_.profile != nullptr) task_.profile->retried += std::ssize(queries);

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
      number_sweep(some, s_.estimator.probed, {chain_.stream});
      sweep(some);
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
