#include "recall/calibrate.hpp"

#include <algorithm>
#include <array>

#include "base/id_table.hpp"
#include "base/log.hpp"
#include "kernels/host/parallel.hpp"
#include "recall/copies.hpp"

namespace halfnn::engine {
namespace {

struct Wanted {
  std::int64_t k;
  std::int64_t most_queries;
};

/// One query's recall varies less at a larger k, so those curves need fewer queries.
constexpr std::array<Wanted, 4> wanted_curves = {
    {{1, calibration_queries}, {10, calibration_queries}, {100, 1024}, {1000, 256}}};

/// For a large k, only about this many evenly spaced neighbours of each query are ranked, which
/// gives as reliable a curve as ranking them all.
constexpr std::int64_t most_ranked = 250;

/// For each query that has enough neighbours, and every `step`-th of its k true neighbours, returns
/// how many lists the query probes before the one that holds that neighbour. With second lists it
/// returns two such numbers for each neighbour.
std::vector<std::int32_t> neighbor_ranks(const Snapshot& snapshot, const kernels::Matrix& queries,
                                         std::span<const std::int64_t> own_ids,
                                         const ListsOf& lists_of, std::int64_t k,
                                         std::int64_t step) {
  OtherRows neighbors = nearest_other_rows(snapshot, queries, own_ids, k);
  auto kept = neighbors.ids.begin();
  for (std::int64_t first = 0; first < std::ssize(neighbors.ids); first += k) {
    for (std::int64_t last = step - 1; last < k; last += step) {
      *kept++ = neighbors.ids[first + last - step / 2];
    }
  }
  neighbors.ids.erase(kept, neighbors.ids.end());
  std::vector<std::int32_t> ranks = lists_of(neighbors.ids);
  snapshot.backend().searcher().rank_lists(
      gather(queries, neighbors.queries, queries.element, 1).matrix(), snapshot.centroids.table(),
      ranks);
  return ranks;
}

/// Does what a ListsOf does, with a pass over the lists.
std::vector<std::int32_t> find_lists(const Snapshot& whole, std::span<const std::int64_t> ids) {
  const IdTable table = IdTable::of_ids(ids);
  const IdNumbers numbers(table);
  const ListStore& store = whole.stores.widest();
  const ListStore filtered = store.filtered(table.upload(store.backend().memory()).set);
  const int copies = store.layout().copies();
  const int centroids = whole.list_count();
  std::vector<std::int32_t> lists(copies * numbers.limit());
  constexpr std::int64_t cached_rows = 1 << 16;
  filtered.for_each_block(cached_rows, [&](std::span<const Place> places) {
    const std::vector<std::int64_t> held = filtered.read_ids(places);
    for (std::size_t i = 0; i < held.size(); ++i) {
      const bool is_second = places[i].list >= centroids;
      lists[copies * numbers.of(held[i]) + (is_second ? 1 : 0)] =
          places[i].list - (is_second ? centroids : 0);
    }
  });
  std::vector<std::int32_t> found(copies * ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i)
    std::copy_n(&lists[copies * numbers.of(ids[i])], copies, &found[copies * i]);
  return found;
}

/// Takes the pairs of ranks of an index with second lists. It leaves each neighbour's first in
/// `ranks`, and returns the lower of each pair.
std::vector<std::int32_t> split_pairs(std::vector<std::int32_t>& ranks) {
  std::vector<std::int32_t> lower(ranks.size() / 2);
  for (std::size_t i = 0; i < lower.size(); ++i) {
    lower[i] = std::min(ranks[2 * i], ranks[2 * i + 1]);
    ranks[i] = ranks[2 * i];
  }
  ranks.resize(lower.size());
  return lower;
}

}  // namespace

ProbeCurves calibrate(const Snapshot& snapshot, const kernels::Matrix& queries,
                      std::span<const std::int64_t> own_ids, const ListsOf& lists_of,
                      const Progress& progress) {
  const std::int64_t neighbors = snapshot.rows() - (own_ids.empty() ? 0 : 1);
  // Curves that are measured on the same queries share one exact search.
  struct Search {
    std::int64_t queries;
    std::size_t first_curve;
    std::size_t last_curve;
  };
  std::vector<Search> searches;
  std::vector<RecallCurve> curves;
  for (const Wanted wanted : wanted_curves) {
    const std::int64_t count = std::min(queries.count, wanted.most_queries);
    if (searches.empty() || searches.back().queries != count)
      searches.push_back({count, curves.size(), 0});
    searches.back().last_curve = curves.size();
    curves.push_back({std::min(wanted.k, neighbors), {}, {}});
    if (wanted.k >= neighbors) break;
  }

  // With a GPU, most of the time is spent on the host, so the curves are measured in parallel if
  // memory allows.
  const bool roomy = !snapshot.backend().memory().on_host() &&
                     snapshot.stores.primary().on_device() &&
                     !snapshot.policy().options().gpu_bytes;
  const int searches_at_once = roomy ? snapshot.compute().threads : 1;
  std::vector<RecallCurve> either;
  if (snapshot.stores.has_second_lists()) either = curves;
  report(progress, "measuring recall", 0, 1);
  kernels::parallel_for(searches_at_once, std::ssize(searches), 1, [&](auto i, auto /*next*/) {
    const Search& search = searches[i];
    const std::int64_t found = curves[search.last_curve].k;
    const std::int64_t step = std::max<std::int64_t>(1, curves[search.first_curve].k / most_ranked);
    const auto measure = [&](std::span<const std::int32_t> ranks, std::vector<RecallCurve>& to) {
      for (std::size_t c = search.first_curve; c <= search.last_curve; ++c) {
        const std::int64_t k = to[c].k;
        to[c] = RecallCurve::measure(ranks, found / step, k / step, snapshot.list_count());
        to[c].k = k;
        if (c > 0) to[c].measure_finer(ranks, found / step, step, wanted_curves[c - 1].k);
      }
    };
    std::vector<std::int32_t> ranks =
        neighbor_ranks(snapshot, queries.slice(0, search.queries), own_ids, lists_of, found, step);
    if (!either.empty()) measure(split_pairs(ranks), either);
    measure(ranks, curves);
  });
  report(progress, "measuring recall", 1, 1);
  return {shared(std::move(curves)), either.empty() ? nullptr : shared(std::move(either))};
}

ProbeCurves calibrate(const Snapshot& part, const Snapshot& whole, std::int64_t queries,
                      const Progress& progress) {
  if (part.list_count() == 1 || part.rows() < 2) return {};
  const auto lists_of = [&](std::span<const std::int64_t> ids) { return find_lists(whole, ids); };
  const SampleQueries sample(whole, queries);
  return calibrate(part, sample.matrix(), sample.own_ids(), lists_of, progress);
}

}  // namespace halfnn::engine
