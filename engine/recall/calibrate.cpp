#include "recall/calibrate.hpp"

#include <algorithm>
#include <array>

#include "base/id_table.hpp"
#include "base/log.hpp"
#include "kernels/parallel.hpp"
#include "search/search.hpp"
#include "store/directory.hpp"
#include "store/fetch.hpp"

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

/// For each query and every `step`-th of its k true neighbours, returns how many lists the query
/// probes before the one that holds that neighbour.
std::vector<std::int32_t> neighbor_ranks(const Snapshot& snapshot, const kernels::Matrix& queries,
                                         std::span<const std::int64_t> own_ids,
                                         const ListsOf& lists_of, std::int64_t k,
                                         std::int64_t step) {
  const std::int64_t found = own_ids.empty() ? k : k + 1;
  std::vector<std::int64_t> neighbors = true_neighbors(snapshot, queries, found).ids;
  auto kept = neighbors.begin();
  for (std::int64_t q = 0; q < queries.count; ++q) {
    const std::span nearest = std::span(neighbors).subspan(q * found, found);
    const std::int64_t own =
        own_ids.empty() ? k : std::ranges::find(nearest, own_ids[q]) - nearest.begin();
    for (std::int64_t last = step - 1; last < k; last += step) {
      const std::int64_t middle = last - step / 2;
      *kept++ = nearest[middle < own ? middle : middle + 1];
    }
  }
  neighbors.erase(kept, neighbors.end());
  std::vector<std::int32_t> ranks = lists_of(neighbors);
  snapshot.backend().searcher().rank_lists(queries, snapshot.centroids.table(), ranks);
  return ranks;
}

/// The list that holds each id.
std::vector<std::int32_t> find_lists(const Snapshot& whole, std::span<const std::int64_t> ids) {
  const IdTable table = IdTable::of_ids(ids);
  const IdNumbers numbers(table);
  const ListStore filtered =
      whole.stores.primary().filtered(table.upload(whole.stores.primary().backend().memory()).set);
  std::vector<std::int32_t> lists(numbers.limit());
  constexpr std::int64_t cached_rows = 1 << 16;
  filtered.for_each_block(cached_rows, [&](std::span<const Place> places) {
    const std::vector<std::int64_t> held = filtered.read_ids(places);
    for (std::size_t i = 0; i < held.size(); ++i) lists[numbers.of(held[i])] = places[i].list;
  });
  std::vector<std::int32_t> found(ids.size());
  std::ranges::transform(ids, found.begin(), [&](auto id) { return lists[numbers.of(id)]; });
  return found;
}

/// The places of the held-out rows that remain. If removals have left too few, it returns the
/// places of a random sample of all the rows instead.
std::vector<Place> query_places(const Snapshot& whole, std::int64_t most) {
  const Directory directory(whole.stores.primary(), whole.recall.sample.held_out);
  std::vector<Place> places;
  for (const std::int64_t id : whole.recall.sample.held_out) {
    const std::optional<Place> place = directory.find(id);
    if (place && std::ssize(places) < most) places.push_back(*place);
  }
  const std::int64_t rows = whole.rows();
  if (std::ssize(places) >= std::min(fewest_calibration_queries, (rows + 7) / 8)) return places;

  Random random(whole.settings.seed);
  places.clear();
  whole.stores.primary().for_each_block(
      kernels::ceil_div(rows, most), [&](std::span<const Place> stretch) {
        places.push_back(stretch[below(std::ssize(stretch), random)]);
        std::swap(places.back(), places[below(std::ssize(places), random)]);
      });
  return places;
}

}  // namespace

SampleQueries::SampleQueries(const Snapshot& whole, std::int64_t most)
    : held_(whole.recall.sample.tuning) {
  if (held_) {
    count_ = std::min(most, held_->matrix().count);
    own_ids_ = whole.recall.sample.held_out;
    if (!own_ids_.empty()) own_ids_.resize(count_);
    return;
  }
  const std::vector<Place> places = query_places(whole, most);
  count_ = std::ssize(places);
  OwnedMatrix rows(whole.stores.primary().layout().decoded_element(), count_, whole.dim());
  if (whole.has_originals()) {
    whole.stores.primary().read_rows(places, rows.row(0));
  } else {
    std::ranges::copy(read_floats(whole.stores.primary(), places),
                      reinterpret_cast<float*>(rows.row(0)));
  }
  held_ = std::make_shared<const OwnedMatrix>(std::move(rows));
  own_ids_ = whole.stores.primary().read_ids(places);
}

Curves calibrate(const Snapshot& snapshot, const kernels::Matrix& queries,
                 std::span<const std::int64_t> own_ids, const ListsOf& lists_of,
                 const Progress& progress, int searches_at_once) {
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

  report(progress, "measuring recall", 0, 1);
  kernels::parallel_for(searches_at_once, std::ssize(searches), 1, [&](auto i, auto /*next*/) {
    const Search& search = searches[i];
    const std::int64_t found = curves[search.last_curve].k;
    const std::int64_t step = std::max<std::int64_t>(1, curves[search.first_curve].k / most_ranked);
    const auto ranks =
        neighbor_ranks(snapshot, queries.slice(0, search.queries), own_ids, lists_of, found, step);
    for (std::size_t c = search.first_curve; c <= search.last_curve; ++c) {
      const std::int64_t k = curves[c].k;
      curves[c] = RecallCurve::measure(ranks, found / step, k / step, snapshot.list_count());
      curves[c].k = k;
    }
  });
  report(progress, "measuring recall", 1, 1);
  return shared(std::move(curves));
}

Curves calibrate(const Snapshot& part, const Snapshot& whole, std::int64_t queries,
                 const Progress& progress) {
  if (part.list_count() == 1 || part.rows() < 2) return nullptr;
  const auto lists_of = [&](std::span<const std::int64_t> ids) { return find_lists(whole, ids); };
  const SampleQueries sample(whole, queries);
  return calibrate(part, sample.matrix(), sample.own_ids(), lists_of, progress);
}

void admit_held_out(std::vector<std::int64_t>& held_out, std::span<const std::int64_t> ids,
                    std::int64_t rows, Random& random) {
  for (const std::int64_t id : ids) {
    ++rows;
    if (std::ssize(held_out) == calibration_queries) {
      const std::int64_t slot = below(std::max(rows, calibration_queries), random);
      if (slot < calibration_queries) held_out[slot] = id;
    } else if (below(rows_per_held_out, random) == 0) {
      held_out.push_back(id);
      std::swap(held_out.back(), held_out[below(std::ssize(held_out), random)]);
    }
  }
}

}  // namespace halfnn::engine
