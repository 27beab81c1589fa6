#include "recall/ground_truth.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/fail.hpp"
#include "base/id_table.hpp"
#include "base/ids.hpp"
#include "build/build.hpp"
#include "kernels/parallel.hpp"
#include "recall/calibrate.hpp"
#include "search/scan.hpp"
#include "search/search.hpp"

namespace halfnn::engine {
namespace {

constexpr std::int64_t greatest_depth = 1024;
constexpr std::int64_t most_neighbors = 100;

/// The place of each of a query's true neighbours among its nearest codes, or `greatest_depth`.
std::vector<std::int32_t> code_ranks(std::span<const std::int64_t> truth,
                                     std::span<const std::int64_t> by_code, std::int64_t own_id) {
  std::vector<std::pair<std::int64_t, std::size_t>> wanted;
  for (const std::int64_t id : truth) {
    if (id >= 0 && id != own_id && wanted.size() < most_neighbors)
      wanted.emplace_back(id, wanted.size());
  }
  std::ranges::sort(wanted);
  std::vector<std::int32_t> ranks(wanted.size(), greatest_depth);
  std::int32_t rank = 0;
  for (const std::int64_t id : by_code) {
    if (id == own_id || rank == greatest_depth) continue;
    const auto at = std::lower_bound(wanted.begin(), wanted.end(), std::pair(id, std::size_t{0}));
    if (at != wanted.end() && at->first == id) ranks[at->second] = rank;
    ++rank;
  }
  return ranks;
}

/// `more` is sorted, as a search gives it.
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

/// Queries that are rows are exact copies, which must not outlive them. Once too few are left to
/// measure with, `upkeep` keeps no tuning queries.
void dismiss(GroundTruth& all, Upkeep& upkeep, const kernels::IdSet& gone) {
  constexpr std::int64_t fewest = 100;
  const auto is_gone = [&](std::int64_t id) { return gone.contains(id); };
  if (std::ranges::none_of(upkeep.held_out, is_gone)) return;

  GroundTruth left{{0, all.nearest.k, {}, {}}, {}};
  std::vector<std::int64_t> queries;
  std::vector<std::int64_t> ids;
  for (std::int64_t q = 0; q < all.nearest.queries; ++q) {
    if (is_gone(upkeep.held_out[q])) continue;
    queries.push_back(q);
    ids.push_back(upkeep.held_out[q]);
    std::ranges::copy(all.nearest.ids_of(q), std::back_inserter(left.nearest.ids));
    std::ranges::copy(all.nearest.distances_of(q), std::back_inserter(left.nearest.distances));
    left.radii.push_back(all.radii[q]);
  }
  left.nearest.queries = std::ssize(queries);
  upkeep.held_out = std::move(ids);
  all = std::move(left);
  if (all.nearest.queries < fewest) {
    upkeep.tuning = nullptr;
    return;
  }
  const kernels::Matrix old = upkeep.tuning->matrix();
  upkeep.tuning = std::make_shared<const OwnedMatrix>(gather(old, queries, old.element, 1));
}

}  // namespace

Curves measure_rerank_curves(const Snapshot& part, const Snapshot& whole) {
  const bool knows_truth = part.has_originals() || part.ground_truth;
  if (part.coded() == nullptr || part.lists.rows() < 2 || !knows_truth) return part.rerank_curves;
  const SampleQueries sample(whole, GroundTruth::most_queries);
  const Neighbors truth = part.ground_truth
                              ? part.ground_truth->nearest
                              : true_neighbors(part, sample.matrix(), most_neighbors + 1);
  Neighbors by_code = room_for(truth.queries, std::min(greatest_depth + 1, part.lists.rows()));
  scan(part, *part.coded(),
       writing_to(by_code, task_for(part, sample.matrix(), by_code.k, part.lists.view().count)));

  std::vector<std::vector<std::int32_t>> ranks(truth.queries);
  kernels::parallel_for(part.compute.threads, truth.queries, 64, [&](auto first, auto last) {
    for (auto q = first; q < last; ++q) {
      ranks[q] = code_ranks(truth.ids_of(q), by_code.ids_of(q),
                            sample.own_ids().empty() ? -1 : sample.own_ids()[q]);
    }
  });
  std::vector<RecallCurve> curves;
  for (const std::int64_t k : {std::int64_t{1}, std::int64_t{10}, most_neighbors}) {
    std::vector<std::int32_t> counted;
    for (const std::vector<std::int32_t>& own : ranks) {
      if (std::ssize(own) >= k) counted.insert(counted.end(), own.begin(), own.begin() + k);
    }
    if (8 * std::ssize(counted) < k * truth.queries) break;
    curves.push_back(RecallCurve::measure(counted, k, k, greatest_depth + 1));
  }
  // Where removals have left too few true neighbours, the last measurement stands.
  const std::span<const RecallCurve> old = part.measures().by_depth;
  if (old.size() > curves.size())
    curves.insert(curves.end(), old.begin() + curves.size(), old.end());
  return std::make_shared<const std::vector<RecallCurve>>(std::move(curves));
}

void drop_originals(Snapshot& snapshot) {
  if (!snapshot.codes) return;
  if (snapshot.lists.rows() == 0) {
    fail(ErrorCode::invalid_argument,
         "an index with no rows cannot drop its originals, since it could never be trained");
  }
  const SampleQueries sample(snapshot, GroundTruth::most_queries);
  GroundTruth ground_truth{true_neighbors(snapshot, sample.matrix(), GroundTruth::most_rows), {}};
  for (std::int64_t q = 0; q < ground_truth.nearest.queries; ++q) {
    ground_truth.radii.push_back(ground_truth.nearest.distances_of(q).back());
  }
  if (!snapshot.upkeep.tuning) {
    snapshot.upkeep.tuning = sample.held();
    snapshot.upkeep.held_out.assign(sample.own_ids().begin(), sample.own_ids().end());
  }
  snapshot.ground_truth = std::make_shared<const GroundTruth>(std::move(ground_truth));
  snapshot.lists = *std::exchange(snapshot.codes, std::nullopt);
}

void update_ground_truth(Snapshot& snapshot, std::span<const std::int64_t> ids,
                         const kernels::Matrix& rows) {
  if (!snapshot.ground_truth) return;
  GroundTruth next = *snapshot.ground_truth;
  if (may_be_taken(std::ranges::min(ids), snapshot.settings.next_id)) {
    const IdTable gone = IdTable::of_ids(ids);
    dismiss(next, snapshot.upkeep, gone.on_host());
    forget(next.nearest, gone.on_host());
  }
  if (!snapshot.upkeep.tuning) return snapshot.ground_truth.reset();
  const kernels::Matrix queries = snapshot.upkeep.tuning->matrix().slice(0, next.nearest.queries);
  const std::int64_t most = 4 * snapshot.residence->block_bytes() / (rows.row_bytes() + 32) + 1;
  for (std::int64_t first = 0; first < rows.count; first += most) {
    const std::int64_t count = std::min(most, rows.count - first);
    const Snapshot newcomers =
        build(snapshot.compute, snapshot.residence, Feed(rows.slice(first, count)),
              {.metric = snapshot.settings.metric,
               .kind = Kind::exact,
               .storage = to_public(rows.element)});
    const Neighbors found = true_neighbors(newcomers, queries, std::min(next.nearest.k, count));
    for (std::int64_t q = 0; q < queries.count; ++q) admit(next, q, found, ids.subspan(first));
  }
  snapshot.ground_truth = std::make_shared<const GroundTruth>(std::move(next));
}

}  // namespace halfnn::engine
