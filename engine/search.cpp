#include "search.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "fail.hpp"
#include "input.hpp"

namespace halfnn::engine {
namespace {

using kernels::SearchTask;

SearchTask task_for(const Snapshot& snapshot, const kernels::Matrix& queries, std::int64_t k,
                    int probes) {
  return {.lists = snapshot.lists.view(),
          .centroids = snapshot.centroids.table(),
          .queries = queries,
          .k = static_cast<int>(k),
          .probes = probes,
          .take_root = snapshot.settings.metric == Metric::euclidean};
}

/// Searches for copies of some of the task's queries, and puts their results in place.
void search_again(const Compute& compute, const SearchTask& task,
                  std::span<const std::int64_t> chosen) {
  const OwnedMatrix queries = gather(task.queries, chosen, task.queries.element, compute.threads);
  Neighbors found = room_for(std::ssize(chosen), task.k);
  SearchTask part = task;
  part.queries = queries.matrix();
  part.ids = found.ids.data();
  part.distances = found.distances.data();
  compute.backend->search(part);
  for (std::int64_t i = 0; i < found.queries; ++i) {
    std::ranges::copy(found.ids_of(i), task.ids + chosen[i] * task.k);
    std::ranges::copy(found.distances_of(i), task.distances + chosen[i] * task.k);
  }
}

bool may_come_short(const Snapshot& snapshot, const SearchTask& task) {
  return snapshot.lists.fewest_rows_in(task.probes) <
         std::min<std::int64_t>(task.k, snapshot.lists.rows());
}

/// Searches, then doubles the probes of the queries whose lists held too few rows until none does.
void search_until_full(const Snapshot& snapshot, SearchTask task) {
  const std::int64_t expected = std::min<std::int64_t>(task.k, snapshot.lists.rows());
  if (expected == 0) {
    require_finite(task.queries, "query", snapshot.compute.threads);
    std::fill_n(task.ids, task.queries.count * task.k, -1);
    std::fill_n(task.distances, task.queries.count * task.k,
                std::numeric_limits<float>::infinity());
    return;
  }
  try {
    snapshot.backend().search(task);
  } catch (const kernels::QueryNotFinite&) {
    // The back end reads each value anyway. The host does so only now, to name the query.
    require_finite(task.queries, "query", snapshot.compute.threads);
    fail(ErrorCode::bad_value, "a query changed while it was being searched");
  }
  std::vector<std::int64_t> unfilled;
  while (may_come_short(snapshot, task)) {
    unfilled.clear();
    for (std::int64_t q = 0; q < task.queries.count; ++q) {
      if (task.ids[q * task.k + expected - 1] < 0) unfilled.push_back(q);
    }
    if (unfilled.empty()) return;
    task.probes = std::min(2 * task.probes, task.lists.count);
    search_again(snapshot.compute, task, unfilled);
  }
}

Neighbors search_to_host(const Snapshot& snapshot, SearchTask task) {
  Neighbors found = room_for(task.queries.count, task.k);
  task.ids = found.ids.data();
  task.distances = found.distances.data();
  task.results_on_device = false;
  search_until_full(snapshot, task);
  return found;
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
  if (snapshot.curves().empty() || snapshot.lists.rows() == 0) return lists.count;
  return probes_for(snapshot.curves(), options.k, recall,
                    static_cast<double>(snapshot.lists.rows()) / lists.count);
}

kernels::Matrix checked_queries(View queries, int dim, std::string_view noun) {
  if (queries.dim != dim) {
    fail(ErrorCode::invalid_argument,
         "each {} has {} values, but the index holds {}-dimensional vectors", noun, queries.dim,
         dim);
  }
  return checked(queries, noun);
}

Neighbors room_for(std::int64_t queries, std::int64_t k) {
  return {queries, k, std::vector<std::int64_t>(queries * k), std::vector<float>(queries * k)};
}

void require_room(std::int64_t queries, std::int64_t k, std::span<const std::int64_t> ids,
                  std::span<const float> distances) {
  if (std::ssize(ids) >= queries * k && std::ssize(distances) >= queries * k) return;
  fail(ErrorCode::invalid_argument,
       "{} queries at k = {} need {} values in each buffer, but there is room for {} ids and {} "
       "distances",
       queries, k, queries * k, ids.size(), distances.size());
}

void search(const Snapshot& snapshot, const kernels::Matrix& queries, const SearchOptions& options,
            std::span<std::int64_t> ids, std::span<float> distances) {
  kernels::Backend& backend = snapshot.backend();
  kernels::Profile profile;
  SearchTask task = task_for(snapshot, queries, options.k, choose_probes(snapshot, options));
  if (options.report != nullptr) task.profile = &profile;
  if (queries.count > 0) {
    task.ids = ids.data();
    task.distances = distances.data();
    task.results_on_device =
        backend.locate(task.ids) != nullptr || backend.locate(task.distances) != nullptr;
    task.queries = arrived(backend, queries, options.stream, task.results_on_device);
    if (task.results_on_device && (snapshot.lists.rows() == 0 || may_come_short(snapshot, task))) {
      // The host has to see or to write these results.
      const Neighbors found = search_to_host(snapshot, task);
      backend.copy(task.ids, found.ids.data(), std::ssize(std::as_bytes(ids)));
      backend.copy(task.distances, found.distances.data(), std::ssize(std::as_bytes(distances)));
    } else {
      search_until_full(snapshot, task);
    }
  }
  if (options.report != nullptr) *options.report = report_of(profile);
}

Neighbors search_some(const Snapshot& snapshot, const kernels::Matrix& queries,
                      std::span<const std::int64_t> chosen, std::int64_t k, int probes) {
  const OwnedMatrix copies = gather(queries, chosen, queries.element, snapshot.compute.threads);
  return search_to_host(snapshot, task_for(snapshot, copies.matrix(), k, probes));
}

}  // namespace halfnn::engine
