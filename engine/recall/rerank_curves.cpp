#include "recall/rerank_curves.hpp"

#include <algorithm>
#include <utility>

#include "kernels/parallel.hpp"
#include "recall/calibrate.hpp"
#include "search/scan.hpp"
#include "search/search.hpp"

namespace halfnn::engine {
namespace {

constexpr std::int64_t greatest_depth = 1024;
constexpr std::int64_t most_neighbors = 100;

/// The rank of each of a query's true neighbours among its nearest codes. A neighbour that is not
/// among them gets `greatest_depth`.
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

}  // namespace

Curves measure_rerank_curves(const Snapshot& part, const Snapshot& whole) {
  const bool knows_truth = part.has_originals() || part.recall.ground_truth;
  if (!part.stores.codes || part.rows() < 2 || !knows_truth) return part.recall.by_depth;
  const SampleQueries sample(whole, GroundTruth::most_queries);
  const Neighbors truth = part.recall.ground_truth
                              ? part.recall.ground_truth->nearest
                              : true_neighbors(part, sample.matrix(), most_neighbors + 1);
  Neighbors by_code = room_for(truth.queries, std::min(greatest_depth + 1, part.rows()));
  scan(part, *part.stores.codes,
       writing_to(by_code, task_for(part, sample.matrix(), by_code.k, part.list_count())));

  std::vector<std::vector<std::int32_t>> ranks(truth.queries);
  kernels::parallel_for(part.compute().threads, truth.queries, 64, [&](auto first, auto last) {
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
  // For a k at which removals have left too few true neighbours, the earlier curve is kept.
  const std::span<const RecallCurve> old = part.measures().by_depth;
  if (old.size() > curves.size())
    curves.insert(curves.end(), old.begin() + curves.size(), old.end());
  return shared(std::move(curves));
}

}  // namespace halfnn::engine
