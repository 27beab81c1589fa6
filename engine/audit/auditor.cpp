#include "audit/auditor.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace halfnn::engine {
namespace {

/// Past this many requests, the one that was used longest ago is forgotten.
constexpr std::size_t most_watches = 256;
constexpr std::int64_t most_measured = 10'000;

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

void Auditor::search(const Snapshot& snapshot, const SearchBuffers& buffers,
                     const SearchOptions& options, const Effort& effort) {
  const Request request = Request::of(options);
  if (buffers.queries.count == 0 || !covers(snapshot, request, effort)) {
    return engine::search(snapshot, buffers, options, effort);
  }
  const auto search_with = [&](const Boost& boost, kernels::Onlooker* onlooker) {
    SearchBuffers watched = buffers;
    watched.output.onlooker = onlooker;
    engine::search(snapshot, watched, options, snapshot.measures().boosted(effort, options, boost));
    return Answers{buffers.output.distances, buffers.distances_device, options.as_keys};
  };
  watch_for(request)->run({snapshot, request, buffers.queries, effort.probes,
                           options.audit_at_once || buffers.queries.count >= large_batch,
                           std::cref(search_with)});
}

RangeNeighbors Auditor::range_search(const Snapshot& snapshot, const kernels::Matrix& queries,
                                     float radius, const RangeOptions& options) {
  const Request request = Request::of(radius, options);
  const Effort effort = snapshot.measures().effort_for(request.search_options());
  if (queries.count == 0 || !covers(snapshot, request, effort)) {
    return engine::range_search(snapshot, queries, radius, options, {});
  }
  RangeNeighbors hits;
  const auto search_with = [&](const Boost& boost, kernels::Onlooker* /*none*/) {
    hits = {};
    hits = engine::range_search(snapshot, queries, radius, options, boost);
    return Answers{
        .distances = hits.distances.data(), .as_keys = options.as_keys, .offsets = hits.offsets};
  };
  watch_for(request)->run({snapshot, request, queries, effort.probes,
                           options.audit_at_once || queries.count >= large_batch,
                           std::cref(search_with)});
  return hits;
}

Measurement Auditor::measure(const Snapshot& snapshot, const kernels::Matrix& queries,
                             const SearchOptions& options) const {
  const Request request = Request::of(options);
  const Effort unboosted = choose_effort(snapshot, options);
  if (queries.count == 0)
    fail(ErrorCode::invalid_argument, "there are no queries to measure recall on");
  require_values(snapshot.settings.metric, queries, "query", snapshot.compute().threads);
  Boost boost;
  if (covers(snapshot, request, unboosted)) {
    const bool is_large = options.audit_at_once || queries.count >= large_batch;
    boost = is_large ? audit(snapshot, queries, request).boost : boost_for(request);
  }
  Trial trial(snapshot, queries, request, most_measured, Trial::Method::plain);
  trial.grow_to(most_measured);
  const Estimate recall = trial.with(boost);
  const Effort effort = trial.effort_with(boost);
  const bool is_exact =
      snapshot.rows() == 0 || (effort.probes == snapshot.list_count() &&
                               (!effort.scans_codes || !snapshot.has_originals()));
  return {.recall = recall.mean,
          .error = is_exact ? 0 : recall.error,
          .queries = recall.queries,
          .probes = snapshot.measures().reported_probes(effort),
          .rerank = effort.depth,
          .lists_only = !snapshot.has_originals()};
}

Effort Auditor::effort_for(const Snapshot& snapshot, const SearchOptions& options) const {
  const Request request = Request::of(options);
  const Effort effort = choose_effort(snapshot, options);
  if (!covers(snapshot, request, effort)) return effort;
  return snapshot.measures().boosted(effort, options, boost_for(request));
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
                   .lists_only = !snapshot.has_originals()});
  }
  return all;
}

}  // namespace halfnn::engine
