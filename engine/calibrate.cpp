#include "calibrate.hpp"

#include <algorithm>

#include "log.hpp"
#include "search.hpp"

namespace halfnn::engine {
namespace {

constexpr std::int64_t largest_k = 1000;
/// One query's recall varies little at the largest k, so that curve needs fewer queries.
constexpr std::int64_t queries_at_largest_k = 512;

/// For each query and each of its k true neighbours, the probes before the one that finds it.
std::vector<std::int32_t> neighbor_ranks(const Snapshot& snapshot, const kernels::Matrix& queries,
                                         std::span<const std::int64_t> own_ids,
                                         std::span<const std::int32_t> labels, std::int64_t k) {
  const std::int64_t found = own_ids.empty() ? k : k + 1;
  std::vector<std::int64_t> ids(queries.count * found);
  std::vector<float> distances(ids.size());
  search(snapshot, queries, {.k = found, .recall = 1}, ids, distances);

  std::vector<std::int32_t> ranks(queries.count * k);
  for (std::int64_t q = 0; q < queries.count; ++q) {
    const std::int64_t* id = &ids[q * found];
    for (std::int64_t i = 0; i < k; ++i, ++id) {
      if (!own_ids.empty() && *id == own_ids[q]) ++id;
      ranks[q * k + i] = labels[*id];
    }
  }
  snapshot.compute.backend->rank_lists(queries, snapshot.centroids.table(), ranks);
  return ranks;
}

}  // namespace

std::vector<RecallCurve> calibrate(const Snapshot& snapshot, const kernels::Matrix& queries,
                                   std::span<const std::int64_t> own_ids,
                                   std::span<const std::int32_t> labels, const Progress& progress) {
  const kernels::Lists& lists = snapshot.lists.view();
  const std::int64_t neighbors = own_ids.empty() ? lists.rows : lists.rows - 1;
  std::vector<RecallCurve> curves;
  const auto measure = [&](std::int64_t count, std::initializer_list<std::int64_t> wanted) {
    const std::int64_t found = std::min(std::max(wanted), neighbors);
    if (!curves.empty() && curves.back().k == found) return;
    const auto ranks = neighbor_ranks(snapshot, queries.slice(0, count), own_ids, labels, found);
    for (const std::int64_t k : wanted) {
      curves.push_back(RecallCurve::measure(ranks, found, std::min(k, found), lists.count));
      if (k >= found) return;
    }
  };
  report(progress, "measuring recall", 0, 2);
  measure(queries.count, {1, 10, 100});
  report(progress, "measuring recall", 1, 2);
  measure(std::min(queries.count, queries_at_largest_k), {largest_k});
  report(progress, "measuring recall", 2, 2);
  return curves;
}

}  // namespace halfnn::engine
