#include "where/listed.hpp"

#include <algorithm>

#include "base/input.hpp"
#include "base/staging.hpp"
#include "kernels/host/interrupt.hpp"
#include "kernels/host/parallel.hpp"
#include "search/scan.hpp"

namespace halfnn::engine {
namespace {

using kernels::Run;
using kernels::Term;

/// Calls `use` with each run of a query's candidates, made fit for the query's own terms.
template <class Use>
void for_each_run(const kernels::Conditions& conditions, std::int64_t query, const Count& count,
                  const Use& use) {
  const Term* terms = conditions.terms_of(query);
  int alternative = -1;
  int last_term = count.clause - 1;
  for (const Candidates& set : count.sets()) {
    for (Run run : set.runs) {
      for (; alternative < run.through; ++alternative) {
        while (terms[++last_term].ends == Term::Ends::nothing) continue;
      }
      run.query = static_cast<std::int32_t>(query);
      if (run.through >= 0) run.through = last_term;
      use(run);
    }
  }
}

bool rank_in_one_go(const ListStore& ranked, const kernels::SearchTask& task,
                    const Routes& routes) {
  if (!ranked.on_device() || ranked.backend().memory().on_host()) return false;
  std::vector<Run> runs;
  for (std::int64_t q = 0; q < task.queries.count; ++q)
    for_each_run(task.conditions, q, routes.of(q).count,
                 [&](const Run& run) { runs.push_back(run); });
  return ranked.backend().matcher().search_runs(task, runs);
}

/// Finds the matching rows on the host, and reranks them wherever they lie. The task's queries have
/// the routes from `first_query` on.
void find_and_rerank(const Snapshot& snapshot, const ListStore& ranked,
                     const kernels::SearchTask& task, const Routes& routes,
                     std::int64_t first_query, std::int64_t depth) {
  const kernels::Conditions conditions = task.conditions.on_host();
  const std::int64_t count = task.queries.count;
  kernels::ArenaVector<std::int64_t> addresses(count * depth, -1);
  const auto find = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t q = first; q < last; ++q) {
      std::int64_t* next = &addresses[q * depth];
      for_each_run(conditions, q, routes.of(first_query + q).count, [&](const Run& run) {
        for (int i = 0; i < run.count; ++i) {
          *next = conditions.match(run, i).address;
          next += *next < 0 ? 0 : 1;
        }
      });
    }
  };
  kernels::parallel_for(snapshot.compute().threads, count,
                        kernels::ceil_div<std::int64_t>(1 << 15, depth), find);
  kernels::Memory& memory = ranked.backend().memory();
  const kernels::Buffer held =
      memory.on_host() ? nullptr : uploaded(memory, std::span(addresses), "scratch");
  rerank(snapshot, ranked, task,
         held ? reinterpret_cast<const std::int64_t*>(held.get()) : addresses.data(),
         static_cast<int>(depth));
}

}  // namespace

void rank_listed(const Snapshot& snapshot, const ListStore& ranked, const kernels::SearchTask& task,
                 const Routes& routes) {
  constexpr std::int64_t most_addresses = 2 << 20;
  kernels::SearchTask own = task;
  own.lists = ranked.view();
  own.scratch_bytes = snapshot.policy().scratch_bytes();
  if (rank_in_one_go(ranked, own, routes)) return;
  require_finite_queries(snapshot, task.queries);
  for (std::int64_t first = 0, count = 0; first < task.queries.count; first += count) {
    std::int64_t depth = task.k;
    for (count = 0; first + count < task.queries.count; ++count) {
      const std::int64_t deeper = std::max(depth, routes.of(first + count).count.records);
      const std::int64_t each = deeper + task.queries.dim;
      if (count > 0 && (count + 1) * each > most_addresses) break;
      depth = deeper;
    }
    if (first > 0) kernels::poll_interrupt();
    find_and_rerank(snapshot, ranked, own.part(first, count), routes, first, depth);
  }
}

}  // namespace halfnn::engine
