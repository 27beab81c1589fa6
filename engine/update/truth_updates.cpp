#include "update/truth_updates.hpp"

#include <algorithm>
#include <utility>

#include "base/id_table.hpp"
#include "base/ids.hpp"
#include "build/build.hpp"
#include "search/search.hpp"

namespace halfnn::engine {
namespace {

/// Adds to a query's ground truth the hits in `more` that lie within its radius. Those hits are
/// sorted by distance, and their ids are positions in `ids`.
void admit(GroundTruth& ground_truth, std::int64_t query, const Neighbors& more,
           std::span<const std::int64_t> ids) {
  float& radius = ground_truth.radii[query];
  Neighbors& nearest = ground_truth.nearest;
  if (more.distances_of(query).front() >= radius) return;
  std::vector<std::pair<float, std::int64_t>> all;
  for (std::int64_t i = 0; i < nearest.k && nearest.ids_of(query)[i] >= 0; ++i) {
    all.emplace_back(nearest.distances_of(query)[i], nearest.ids_of(query)[i]);
  }
  for (std::int64_t i = 0; i < more.k && more.distances_of(query)[i] < radius; ++i) {
    all.emplace_back(more.distances_of(query)[i], ids[more.ids_of(query)[i]]);
  }
  std::ranges::sort(all);
  if (std::ssize(all) >= nearest.k) radius = all[nearest.k - 1].first;
  for (std::int64_t i = 0; i < std::min(nearest.k, std::ssize(all)); ++i) {
    std::tie(nearest.distances[query * nearest.k + i], nearest.ids[query * nearest.k + i]) = all[i];
  }
}

void forget(Neighbors& nearest, const kernels::IdSet& gone) {
  for (std::int64_t first = 0; first < std::ssize(nearest.ids); first += nearest.k) {
    std::int64_t kept = first;
    for (std::int64_t i = first; i < first + nearest.k; ++i) {
      const std::int64_t id = std::exchange(nearest.ids[i], -1);
      if (id < 0 || gone.contains(id)) continue;
      nearest.distances[kept] = nearest.distances[i];
      nearest.ids[kept++] = id;
    }
  }
}

/// Removes the queries whose held-out rows are `gone`. Such a query is an exact copy of a row, and
/// must not outlive it. If too few queries are left to measure recall on, `sample` drops them all.
void dismiss(GroundTruth& all, CalibrationSample& sample, const kernels::IdSet& gone) {
  constexpr std::int64_t fewest = 100;
  const auto is_gone = [&](std::int64_t id) { return gone.contains(id); };
  if (std::ranges::none_of(sample.held_out, is_gone)) return;

  GroundTruth left{{0, all.nearest.k, {}, {}}, {}};
  std::vector<std::int64_t> queries;
  std::vector<std::int64_t> ids;
  for (std::int64_t q = 0; q < all.nearest.queries; ++q) {
    if (is_gone(sample.held_out[q])) continue;
    queries.push_back(q);
    ids.push_back(sample.held_out[q]);
    std::ranges::copy(all.nearest.ids_of(q), std::back_inserter(left.nearest.ids));
    std::ranges::copy(all.nearest.distances_of(q), std::back_inserter(left.nearest.distances));
    left.radii.push_back(all.radii[q]);
  }
  left.nearest.queries = std::ssize(queries);
  sample.held_out = std::move(ids);
  all = std::move(left);
  if (all.nearest.queries < fewest) {
    sample.tuning = nullptr;
    return;
  }
  const kernels::Matrix old = sample.tuning->matrix();
  sample.tuning = std::make_shared<const OwnedMatrix>(gather(old, queries, old.element, 1));
}

}  // namespace

void update_ground_truth(Snapshot& snapshot, std::span<const std::int64_t> ids,
                         const kernels::Matrix& rows) {
  if (!snapshot.recall.ground_truth) return;
  GroundTruth next = *snapshot.recall.ground_truth;
  if (may_be_taken(std::ranges::min(ids), snapshot.settings.next_id)) {
    const IdTable gone = IdTable::of_ids(ids);
    dismiss(next, snapshot.recall.sample, gone.on_host());
    forget(next.nearest, gone.on_host());
  }
  if (!snapshot.recall.sample.tuning) return snapshot.recall.ground_truth.reset();
  const kernels::Matrix queries =
      snapshot.recall.sample.tuning->matrix().slice(0, next.nearest.queries);
  const std::int64_t most = 4 * snapshot.policy().block_bytes() / (rows.row_bytes() + 32) + 1;
  for (std::int64_t first = 0; first < rows.count; first += most) {
    const std::int64_t count = std::min(most, rows.count - first);
    const Snapshot newcomers = build(snapshot.resources, Feed(rows.slice(first, count)),
                                     {.metric = snapshot.settings.metric,
                                      .kind = Kind::exact,
                                      .storage = to_public(rows.element)});
    const Neighbors found = true_neighbors(newcomers, queries, std::min(next.nearest.k, count));
    for (std::int64_t q = 0; q < queries.count; ++q) admit(next, q, found, ids.subspan(first));
  }
  snapshot.recall.ground_truth = std::make_shared<const GroundTruth>(std::move(next));
}

}  // namespace halfnn::engine
