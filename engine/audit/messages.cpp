#include "audit/messages.hpp"

#include "base/log.hpp"

namespace halfnn::engine {
namespace {

std::string request_text(const Request& request) {
  return request.radius ? format_text("recall {} within a radius", request.wanted_recall())
                        : format_text("recall {} at k = {}", request.wanted_recall(), request.k);
}

std::string effort_text(const Snapshot& snapshot, const Effort& effort, bool has_codes) {
  const int count = snapshot.measures().reported_probes(effort);
  std::string probes = format_text("{} probe{}", count, count == 1 ? "" : "s");
  if (effort.depth > 0) return format_text("{} and {} reranked rows", probes, effort.depth);
  return has_codes && !effort.scans_codes ? probes + " of the original rows" : probes;
}

}  // namespace

void tell_of_audit(const Snapshot& snapshot, const Request& request, const Finding& finding) {
  log(LogLevel::debug, "audited {} queries for {}: {:.3f} with {}", finding.recall.queries,
      request_text(request), finding.recall.mean,
      effort_text(snapshot, finding.effort, finding.unboosted_effort.scans_codes));
}

void tell_of_boost(const Snapshot& snapshot, const Request& request, const Finding& finding,
                   bool rows_changed) {
  const bool has_codes = finding.unboosted_effort.scans_codes;
  log(LogLevel::info,
      "an audit raised the effort for {} from {} to {}, because {}: {} of them got {:.3f}, and now "
      "get {:.3f}",
      request_text(request), effort_text(snapshot, finding.unboosted_effort, has_codes),
      effort_text(snapshot, finding.effort, has_codes),
      rows_changed ? "the queries are harder since the rows changed"
                   : "the queries are harder than those that the index was measured on",
      finding.recall.queries, finding.unboosted.mean, finding.recall.mean);
}

void tell_of_reach(const Request& request, const Finding& finding) {
  log(LogLevel::warning,
      "{} is out of reach for these queries with rerank {}: an audit measured {:.3f}; ask for "
      "less, or rerank more rows",
      request_text(request), request.rerank.value_or(0), finding.recall.mean);
}

void tell_of_limits(const Snapshot& snapshot) {
  if (snapshot.has_originals() || !snapshot.resources->notices.first_of(Notice::lists_only)) return;
  write_log(
      LogLevel::info,
      "the original rows were dropped, so audits check only that enough lists are probed, and "
      "cannot see what the codes lose on these queries");
}

void tell_of_failure(const Snapshot& snapshot, const Error& error) {
  if (!snapshot.resources->notices.first_of(Notice::failed_audit)) return;
  log(LogLevel::warning, "an audit of recall failed, so searches keep their effort: {}",
      error.what());
}

}  // namespace halfnn::engine
