#include "audit/auditor.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "where/where_search.hpp"

namespace halfnn::engine {
namespace {

/// Past this many requests, the one that was used longest ago is forgotten.
constexpr std::size_t most_watches = 256;
constexpr std::int64_t most_measured = 10'000;

/// The calls in a batcher's batch may have conditions of any forms, and are audited together.
Request restricted(Request request, Auditor::Restrictions restrictions, bool is_large) {
  if (restrictions.empty()) return request;
  const bool is_own = restrictions.size() == 1 && !restrictions.front().is_batched;
  request.where = is_own ? restrictions.front().form() : "conditions of a batcher's calls";
  request.excludes_in_bulk =
      is_large && std::ranges::any_of(restrictions, [](const Restriction& one) {
        return !one.excluded.ids.empty();
      });
  return request;
}

}  // namespace

bool Auditor::covers(const Snapshot& snapshot, const Request& request, const Effort& effort) const {
  return enabled_ && !request.probes && snapshot.rows() > 0 &&
         (effort.probes < snapshot.list_count() ||
          snapshot.measures().may_deepen(effort, request.search_options()));
}

std::shared_ptr<Watch> Auditor::watch_for(const Request& request) {
  const std::lock_guard lock(mutex_);
  auto at = entries_.find(request.key());
  if (at == entries_.end()) {
    if (entries_.size() == most_watches) {
      entries_.erase(std::ranges::min_element(entries_, {},
                                              [](const auto& one) { return one.second.last_use; }));
    }
    at = entries_.emplace(request.key(), Entry{request, std::make_shared<Watch>()}).first;
  }
  at->second.last_use = ++uses_;
  return at->second.watch;
}

Boost Auditor::boost_for(const Request& request) const {
  const std::lock_guard lock(mutex_);
  const auto at = entries_.find(request.key());
  const auto finding = at == entries_.end() ? std::nullopt : at->second.watch->finding();
  return finding ? finding->boost : Boost{};
}

template <class Search>
void Auditor::run_where(WatchedCall call, const Effort& effort, const Search& search) {
  const Request& request = call.request;
  const std::shared_ptr<Watch> watch = enabled_ && !request.probes ? watch_for(request) : nullptr;
  const WherePlan plan(
      call.snapshot, call.queries, call.restrictions, Aim::of(request.search_options()),
      {call.queries.count, watch ? &watch->surveys() : nullptr, watch && call.is_large});
  const auto search_with = [&](const Boost& boost, kernels::Onlooker* onlooker) {
    Answers answers = search(plan, boost, onlooker);
    answers.where = &plan;
    return answers;
  };
  call.search = std::cref(search_with);
  call.where = &plan;
  if (plan.is_approximate() && covers(call.snapshot, request, effort)) return watch->run(call);
  search_with({}, nullptr);
}

void Auditor::search(const Snapshot& snapshot, const SearchBuffers& buffers,
                     const SearchOptions& options, const Effort& effort,
                     Restrictions restrictions) {
  const bool is_large = options.audit_at_once || buffers.queries.count >= large_batch;
  const Request request = restricted(Request::of(options), restrictions, is_large);
  const Answers answers{buffers.output.distances, buffers.distances_device, options.as_keys};
  if (buffers.queries.count > 0 && !restrictions.empty()) {
    return run_where(
        {snapshot, request, buffers.queries, effort.probes, is_large, {}, restrictions}, effort,
        [&](const WherePlan& plan, const Boost& boost, kernels::Onlooker* onlooker) {
          SearchBuffers watched = buffers;
          watched.output.onlooker = onlooker;
          search_where(snapshot, plan, watched, plan.aim(), boost, options.report);
          return answers;
        });
  }
  if (buffers.queries.count == 0 || !covers(snapshot, request, effort)) {
    return engine::search(snapshot, buffers, options, effort);
  }
  const auto search_with = [&](const Boost& boost, kernels::Onlooker* onlooker) {
    SearchBuffers watched = buffers;
    watched.output.onlooker = onlooker;
    engine::search(snapshot, watched, options, snapshot.measures().boosted(effort, options, boost));
    return answers;
  };
  watch_for(request)->run(
      {snapshot, request, buffers.queries, effort.probes, is_large, std::cref(search_with)});
}

RangeNeighbors Auditor::range_search(const Snapshot& snapshot, const kernels::Matrix& queries,
                                     float radius, const RangeOptions& options,
                                     Restrictions restrictions) {
  const bool is_large = options.audit_at_once || queries.count >= large_batch;
  const Request request = restricted(Request::of(radius, options), restrictions, is_large);
  const Effort effort = snapshot.measures().effort_for(request.search_options());
  RangeNeighbors hits;
  const auto search_by = [&](const Boost& boost, const NearestFinder& finder) {
    hits = {};
    hits = engine::range_search(snapshot, queries, radius, options, boost, finder);
    return Answers{
        .distances = hits.distances.data(), .as_keys = options.as_keys, .offsets = hits.offsets};
  };
  const auto search_with = [&](const Boost& boost, kernels::Onlooker* /*none*/) {
    return search_by(boost, {});
  };
  const WatchedCall call{
      snapshot, request, queries, effort.probes, is_large, std::cref(search_with), restrictions};
  if (queries.count > 0 && !restrictions.empty()) {
    run_where(call, effort,
              [&](const WherePlan& plan, const Boost& boost, kernels::Onlooker* /*none*/) {
                return search_by(boost, finder_for(snapshot, plan));
              });
  } else if (queries.count > 0 && covers(snapshot, request, effort)) {
    watch_for(request)->run(call);
  } else {
    search_by({}, {});
  }
  return hits;
}

Measurement Auditor::measure(const Snapshot& snapshot, const kernels::Matrix& queries,
                             const SearchOptions& options, Restrictions restrictions,
                             Evidence* evidence) const {
  const bool is_large = options.audit_at_once || queries.count >= large_batch;
  const Request request = restricted(Request::of(options), restrictions, is_large);
  const Effort unboosted = choose_effort(snapshot, options);
  if (queries.count == 0)
    fail(ErrorCode::invalid_argument, "there are no queries to measure recall on");
  require_values(snapshot.settings.metric, queries, "query", snapshot.compute().threads);
  SurveyHistory surveys;
  std::optional<WherePlan> plan;
  if (!restrictions.empty()) {
    const bool is_watched = enabled_ && !request.probes;
    plan.emplace(
        snapshot, queries, restrictions, Aim::of(options),
        Circumstances{queries.count, is_watched ? &surveys : nullptr, is_watched && is_large});
  }
  const WherePlan* where = plan ? &*plan : nullptr;
  Boost boost;
  if (covers(snapshot, request, unboosted)) {
    boost =
        is_large ? audit(snapshot, queries, request, {.where = where}).boost : boost_for(request);
  }
  Trial trial(snapshot, queries, request, most_measured, Trial::Method::plain, where);
  trial.grow_to(most_measured);
  const Estimate recall = trial.with(boost);
  if (evidence != nullptr) *evidence = trial.evidence(boost);
  const Effort effort = trial.effort_with(boost);
  const bool is_exact = snapshot.rows() == 0 || (plan && !plan->is_approximate()) ||
                        (effort.probes == snapshot.list_count() &&
                         (!effort.scans_codes || !snapshot.has_originals()));
  return {.recall = recall.mean,
          .error = is_exact ? 0 : recall.error,
          .queries = recall.queries,
          .probes = snapshot.measures().reported_probes(effort),
          .rerank = effort.depth,
          .lists_only = !snapshot.has_originals()};
}

Effort Auditor::effort_for(const Snapshot& snapshot, const SearchOptions& options,
                           Restrictions restrictions) const {
  const Request request = restricted(Request::of(options), restrictions, false);
  const Effort effort = choose_effort(snapshot, options);
  const Boost boost = covers(snapshot, request, effort) ? boost_for(request) : Boost{};
  if (restrictions.empty()) return snapshot.measures().boosted(effort, options, boost);
  // A plan for no particular query takes the matching rows to be spread evenly.
  const Route route = WherePlan(snapshot, {}, restrictions, Aim::of(options), {}).route(0);
  return route.is_listed ? Effort{snapshot.list_count()}
                         : route.reach.effort(snapshot, Aim::of(options), boost);
}

std::vector<IndexInfo::Audit> Auditor::audits(const Snapshot& snapshot) const {
  const std::lock_guard lock(mutex_);
  std::vector<IndexInfo::Audit> all;
  for (const auto& [key, entry] : entries_) {
    const std::optional<Finding> finding = entry.watch->finding();
    if (!finding) continue;
    all.push_back({.k = entry.request.k,
                   .recall = entry.request.wanted_recall(),
                   .measured = finding->recall.mean,
                   .error = finding->recall.error,
                   .queries = finding->recall.queries,
                   .probes = snapshot.measures().reported_probes(finding->effort),
                   .rerank = finding->effort.depth,
                   .raised = finding->boost != Boost{},
                   .range = entry.request.radius.has_value(),
                   .lists_only = !snapshot.has_originals(),
                   .where = entry.request.where});
  }
  return all;
}

}  // namespace halfnn::engine
