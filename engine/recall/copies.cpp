#include "recall/copies.hpp"

#include <algorithm>
#include <utility>

#include "search/search.hpp"

namespace halfnn::engine {
namespace {

/// Whether every row is equally far from the query, as it is from a zero one under cosine and ip.
bool ties_with_all(const kernels::Matrix& queries, std::int64_t q, Metric metric) {
  if (metric != Metric::cosine && metric != Metric::ip) return false;
  return kernels::visit(queries.element, [&]<class T>(T) {
    return std::ranges::all_of(std::span(reinterpret_cast<const T*>(queries.row(q)), queries.dim),
                               [](T value) { return kernels::Traits<T>::widen(value) == 0; });
  });
}

}  // namespace

std::vector<std::int64_t> other_hits(const Neighbors& found, std::int64_t q, std::int64_t own_id,
                                     Metric metric) {
  // Under cosine, a copy's distance is 0 but for the rounding of float64.
  constexpr float no_distance = 1e-12F;
  const std::span ids = found.ids_of(q);
  const std::span distances = found.distances_of(q);
  const auto own = own_id < 0 ? ids.end() : std::ranges::find(ids, own_id);
  const auto is_copy = [&](float distance) {
    if (own != ids.end() && distance == distances[own - ids.begin()]) return true;
    if (own_id < 0 || metric == Metric::ip) return false;
    return distance <= (metric == Metric::cosine ? no_distance : 0);
  };
  std::vector<std::int64_t> others;
  others.reserve(ids.size());
  for (std::size_t i = 0; i < ids.size() && ids[i] >= 0; ++i) {
    if (!is_copy(distances[i])) others.push_back(ids[i]);
  }
  return others;
}

OtherRows nearest_other_rows(const Snapshot& snapshot, const kernels::Matrix& queries,
                             std::span<const std::int64_t> own_ids, std::int64_t k) {
  const Metric metric = snapshot.settings.metric;
  const auto own_id = [&](std::int64_t q) { return own_ids.empty() ? -1 : own_ids[q]; };
  OtherRows found{{}, std::vector<std::int64_t>(queries.count * k, -1)};
  std::vector<std::int64_t> open;
  const auto settle = [&](std::int64_t q, const Neighbors& hits, std::int64_t i) {
    const std::vector<std::int64_t> others = other_hits(hits, i, own_id(q), metric);
    if (std::ssize(others) < k) return open.push_back(q);
    std::copy_n(others.begin(), k, &found.ids[q * k]);
  };

  const Neighbors first = true_neighbors(snapshot, queries, own_ids.empty() ? k : k + 1);
  for (std::int64_t q = 0; q < queries.count; ++q) {
    if (!ties_with_all(queries, q, metric)) settle(q, first, q);
  }
  // The deeper search is worth its time only if most of the queries need it, and then a few of them
  // will do.
  for (const std::int64_t copies : {64, 1024}) {
    if (open.empty() || (copies > 64 && 2 * std::ssize(open) < queries.count)) break;
    std::vector<std::int64_t> again = std::exchange(open, {});
    if (copies > 64) again.resize(std::min<std::size_t>(again.size(), 256));
    const Neighbors deeper = true_neighbors(
        snapshot, gather(queries, again, queries.element, 1).matrix(), k + 1 + copies);
    for (std::int64_t i = 0; i < deeper.queries; ++i) settle(again[i], deeper, i);
  }

  for (std::int64_t q = 0; q < queries.count; ++q) {
    if (found.ids[q * k] < 0) continue;
    const std::int64_t kept = std::ssize(found.queries);
    if (kept < q) std::copy_n(&found.ids[q * k], k, &found.ids[kept * k]);
    found.queries.push_back(q);
  }
  if (found.queries.empty()) {
    for (std::int64_t q = 0; q < queries.count; ++q) {
      std::ranges::copy(first.ids_of(q).last(k), &found.ids[q * k]);
      found.queries.push_back(q);
    }
  }
  found.ids.resize(found.queries.size() * k);
  return found;
}

}  // namespace halfnn::engine
