#include "recall/rerank_curves.hpp"

#include <algorithm>
#include <bitset>
#include <utility>

#include "kernels/host/parallel.hpp"
#include "recall/copies.hpp"
#include "recall/sample.hpp"
#include "search/scan.hpp"
#include "search/search.hpp"

namespace halfnn::engine {
namespace {

constexpr std::int64_t greatest_depth = 1024;
/// The true neighbours that are found for each query, which leaves room for its row's copies.
constexpr std::int64_t most_hits = 128;

/// The rank of each of a query's true neighbours among its nearest codes. A neighbour that is not
/// among them gets `greatest_depth`. `hits` are the query's true hits, and `others` are those of
/// them that count. The rest take no rank. A row that has two codes takes two ranks, and has the
/// better one.
std::vector<std::int32_t> code_ranks(std::span<const std::int64_t> hits,
                                     std::span<const std::int64_t> others,
                                     std::span<const std::int64_t> by_code, std::int64_t own_id) {
  constexpr std::int64_t unranked = -1;
  std::vector<std::pair<std::int64_t, std::int64_t>> places = {{own_id, unranked}};
  std::int64_t next = 0;
  for (const std::int64_t id : hits) {
    const bool counts = next < std::ssize(others) && others[next] == id;
    places.emplace_back(id, counts ? next++ : unranked);
  }
  std::ranges::sort(places);
  // Most of the codes belong to none of these rows, which their ids' low bits show at once.
  std::bitset<4096> possible;
  for (const auto& place : places)
    possible.set(static_cast<std::size_t>(place.first) % possible.size());
  std::vector<std::int32_t> ranks(others.size(), greatest_depth);
  std::int32_t rank = 0;
  for (const std::int64_t id : by_code) {
    if (rank == greatest_depth) break;
    const auto at = possible[static_cast<std::size_t>(id) % possible.size()]
                        ? std::ranges::lower_bound(places, std::pair(id, unranked))
                        : places.end();
    if (at == places.end() || at->first != id) {
      ++rank;
    } else if (at->second != unranked) {
      ranks[at->second] = std::min(ranks[at->second], rank++);
    }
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
                              : true_neighbors(part, sample.matrix(), most_hits);
  const ListStore& codes = *part.stores.codes;
  Neighbors by_code =
      room_for(truth.queries, std::min(greatest_depth + codes.layout().copies(), codes.rows()));
  scan(part, codes,
       writing_to(by_code, task_for(part, sample.matrix(), by_code.k, part.list_count())));

  std::vector<std::vector<std::int32_t>> ranks(truth.queries);
  kernels::parallel_for(part.compute().threads, truth.queries, 64, [&](auto first, auto last) {
    for (auto q = first; q < last; ++q) {
      const std::int64_t own_id = sample.own_ids().empty() ? -1 : sample.own_ids()[q];
      ranks[q] = code_ranks(truth.ids_of(q), other_hits(truth, q, own_id, part.settings.metric),
                            by_code.ids_of(q), own_id);
    }
  });
  std::vector<RecallCurve> curves;
  for (const std::int64_t k : {1, 10, 100}) {
    std::vector<std::int32_t> counted;
    for (const std::vector<std::int32_t>& own : ranks) {
      if (std::ssize(own) >= k) counted.insert(counted.end(), own.begin(), own.begin() + k);
    }
    if (8 * std::ssize(counted) < k * truth.queries) break;
    curves.push_back(RecallCurve::measure(counted, k, k, greatest_depth + 1));
    curves.back().measure_finer(counted, k, 1, std::max<std::int64_t>(1, k / 10));
  }
  // For a k at which removals have left too few true neighbours, the earlier curve is kept.
  const std::span<const RecallCurve> old = part.measures().by_depth;
  if (old.size() > curves.size())
    curves.insert(curves.end(), old.begin() + curves.size(), old.end());
  return shared(std::move(curves));
}

}  // namespace halfnn::engine
