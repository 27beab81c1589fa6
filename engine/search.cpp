#include "search.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "fail.hpp"
#include "input.hpp"

namespace halfnn::engine {
namespace {

using kernels::SearchTask;

/// Searches for copies of some of the task's queries, and puts their results in place.
void search_some(const Compute& compute, const SearchTask& task,
                 std::span<const std::int64_t> chosen) {
  const OwnedMatrix queries = gather(task.queries, chosen, task.queries.element, compute.threads);
  SearchTask part = task;
  part.queries = queries.matrix();
  std::vector<std::int64_t> ids(chosen.size() * task.k);
  std::vector<float> distances(ids.size());
  part.ids = ids.data();
  part.distances = distances.data();
  compute.backend->search(part);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    std::copy_n(&ids[i * task.k], task.k, task.ids + chosen[i] * task.k);
    std::copy_n(&distances[i * task.k], task.k, task.distances + chosen[i] * task.k);
  }
}

/// Searches, then doubles the probes of the queries whose lists held too few rows until none does.
void search_until_full(const Snapshot& snapshot, SearchTask task) {
  const std::int64_t expected = std::min<std::int64_t>(task.k, task.lists.rows);
  try {
    snapshot.compute.backend->search(task);
  } catch (const kernels::QueryNotFinite&) {
    // The back end reads each value anyway. The host does so only now, to name the query.
    require_finite(task.queries, "query", snapshot.compute.threads);
    fail(ErrorCode::bad_value, "a query changed while it was being searched");
  }
  std::vector<std::int64_t> unfilled;
  while (snapshot.lists.fewest_rows_in(task.probes) < expected) {
    unfilled.clear();
    for (std::int64_t q = 0; q < task.queries.count; ++q) {
      if (task.ids[q * task.k + expected - 1] < 0) unfilled.push_back(q);
    }
    if (unfilled.empty()) return;
    task.probes = std::min(2 * task.probes, task.lists.count);
    search_some(snapshot.compute, task, unfilled);
  }
}

SearchReport report_of(const kernels::Profile& profile) {
  SearchReport report{{}, profile.survivors, profile.retried, profile.scratch_bytes};
  for (const auto& stage : profile.stages) {
    report.stages.push_back({std::string(stage.name), stage.seconds});
  }
  return report;
}

}  // namespace

int choose_probes(const Snapshot& snapshot, const SearchOptions& options) {
  if (options.k < 1 || options.k > max_k) {
    fail(ErrorCode::invalid_argument, "k is {}; it must be from 1 to {}", options.k, max_k);
  }
  if (options.recall && options.probes) {
    fail(ErrorCode::invalid_argument, "give either recall or probes, not both");
  }
  const kernels::Lists& lists = snapshot.lists.view();
  if (options.probes) {
    if (*options.probes < 1) {
      fail(ErrorCode::invalid_argument, "probes is {}; it must be at least 1", *options.probes);
    }
    return static_cast<int>(std::min<std::int64_t>(*options.probes, lists.count));
  }
  const double recall = options.recall.value_or(default_recall);
  if (!(recall > 0 && recall <= 1)) {
    fail(ErrorCode::invalid_argument, "recall is {}; it must be above 0 and at most 1", recall);
  }
  if (snapshot.curves.empty()) return lists.count;
  return probes_for(snapshot.curves, options.k, recall,
                    static_cast<double>(lists.rows) / lists.count);
}

kernels::Matrix checked_queries(View queries, int dim, std::string_view noun) {
  if (queries.dim != dim) {
    fail(ErrorCode::invalid_argument,
         "each {} has {} values, but the index holds {}-dimensional vectors", noun, queries.dim,
         dim);
  }
  return checked(queries, noun);
}

void search(const Snapshot& snapshot, const kernels::Matrix& queries, const SearchOptions& options,
            std::span<std::int64_t> ids, std::span<float> distances) {
  kernels::Profile profile;
  const SearchTask task{.lists = snapshot.lists.view(),
                        .centroids = snapshot.centroids.table(),
                        .queries = queries,
                        .k = static_cast<int>(options.k),
                        .probes = choose_probes(snapshot, options),
                        .take_root = snapshot.settings.metric == Metric::euclidean,
                        .ids = ids.data(),
                        .distances = distances.data(),
                        .profile = options.report == nullptr ? nullptr : &profile};
  if (task.lists.rows == 0) {
    require_finite(queries, "query", snapshot.compute.threads);
    std::ranges::fill(ids, -1);
    std::ranges::fill(distances, std::numeric_limits<float>::infinity());
  } else if (queries.count > 0) {
    search_until_full(snapshot, task);
  }
  if (options.report != nullptr) *options.report = report_of(profile);
}

}  // namespace halfnn::engine
