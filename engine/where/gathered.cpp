// Searches the candidates that queries share, by gathering each set of them in a list.
#include <algorithm>

#include "search/scan.hpp"
#include "where/listed.hpp"

namespace halfnn::engine {
namespace {

using kernels::Run;
using kernels::Term;

/// The lists that sets of candidates are gathered in, and the terms that say which rows each takes.
struct Gathering {
  std::vector<kernels::List> lists;
  std::vector<Run> runs;
  std::vector<Term> terms;
  int terms_each = 0;
  int probes = 1;
  kernels::ArenaVector<std::int32_t> probed;  ///< This has `probes` list numbers for each query.
  std::vector<std::int64_t> sharers;          ///< The number of queries that probe each list.
  std::int64_t rows = 0;

  explicit Gathering(const Routes& routes) {
    int last_set = 0;
    for (const Route& route : routes.distinct()) {
      probes = std::max<int>(probes, route.count.bands);
      last_set = std::max(last_set, route.count.sets().back().number);
      terms_each = std::max(terms_each, static_cast<int>(route.count.candidates->terms.size()));
    }
    // A query with fewer sets than others probes an empty list for the rest. A GPU counts the
    // queries of a list one at a time, so there are many such lists.
    constexpr std::size_t empty_lists = 64;
    while (probes > 1 && lists.size() < empty_lists) add_list({});

    std::vector<std::int32_t> list_of_set(last_set + 1, -1);
    kernels::ArenaVector<std::int32_t> by_route;
    by_route.reserve(routes.distinct().size() * probes);
    for (const Route& route : routes.distinct()) {
      const std::size_t number = by_route.size() / probes;
      for (const Candidates& set : route.count.sets()) {
        std::int32_t& list = list_of_set[set.number];
        if (list < 0) list = add_list(set);
        sharers[list] += route.queries;
        by_route.push_back(list);
      }
      by_route.resize((number + 1) * probes, static_cast<std::int32_t>(number % empty_lists));
    }
    probed.resize(routes.queries() * probes);
    for (std::int64_t q = 0; q < routes.queries(); ++q) {
      const std::int64_t from = std::int64_t{routes.number_of(q)} * probes;
      for (int i = 0; i < probes; ++i) probed[q * probes + i] = by_route[from + i];
    }
  }

  std::int32_t add_list(const Candidates& set) {
    const auto number = static_cast<std::int32_t>(lists.size());
    lists.push_back({.capacity = static_cast<std::int32_t>(set.count), .number = number});
    sharers.push_back(0);
    rows += set.count;
    terms.insert(terms.end(), set.terms.begin(), set.terms.end());
    terms.resize(lists.size() * terms_each);
    for (Run run : set.runs) {
      run.query = number;
      runs.push_back(run);
    }
    return number;
  }

  /// `numbers` is the back end's copy of `probed`.
  kernels::GivenLists source(const std::int32_t* numbers) const {
    double products = 0;
    double weighted_queries = 0;
    for (const kernels::List& list : lists) {
      const auto queries = static_cast<double>(sharers[list.number]);
      products += queries * list.size;
      weighted_queries += queries * queries * list.size;
    }
    return {numbers, probes, products / static_cast<double>(probed.size()),
            weighted_queries / products};
  }
};

/// Returns the conditions that a scan of the gathered lists must test, which may be none.
kernels::Conditions left_to_test(kernels::Conditions conditions, const Routes& routes,
                                 std::int64_t rows) {
  if (std::ranges::none_of(routes.distinct(), &Count::needs_test, &Route::count)) return {};
  double matching = 0;
  double records = 1;
  for (const Route& route : routes.distinct()) {
    matching += route.count.share * static_cast<double>(rows * route.queries);
    records += static_cast<double>(route.count.records * route.queries);
  }
  // The shares take attributes to be independent, so they are not trusted at either extreme.
  conditions.share = static_cast<float>(std::clamp(matching / records, 0.05, 0.5));
  return conditions;
}

}  // namespace

void scan_gathered(const Snapshot& snapshot, const ListStore& ranked, kernels::SearchTask task,
                   const Routes& routes) {
  Gathering gathering(routes);
  kernels::Lists shape = gathered_shape(ranked);
  const auto table = std::as_bytes(std::span(gathering.lists));
  const auto given = std::as_bytes(std::span(gathering.probed));
  const std::int64_t head_bytes = kernels::round_up(std::ssize(table) + std::ssize(given), 256);
  kernels::Backend& backend = snapshot.backend();
  kernels::Buffer block;
  try {
    block = backend.matcher().lend(head_bytes + gathering.rows * entry_bytes(shape));
  } catch (const kernels::OutOfDeviceMemory&) {
    if (snapshot.settings.metric == Metric::hamming) throw;
    return rank_listed(snapshot, ranked, task, routes);
  }
  std::vector<kernels::List*> lists;
  for (kernels::List& list : gathering.lists) lists.push_back(&list);
  lay_out(shape, lists, block.get() + head_bytes);

  kernels::Conditions wanted = task.conditions;
  wanted.terms = gathering.terms.data();
  wanted.terms_each = wanted.pitch = gathering.terms_each;
  backend.matcher().gather_runs(ranked.view(), wanted, gathering.runs, gathering.lists);
  std::byte* const numbers = block.get() + table.size();
  backend.memory().copy_all(
      std::array{kernels::Transfer{block.get(), table.data(), std::ssize(table)},
                 kernels::Transfer{numbers, given.data(), std::ssize(given)}});

  describe_table(shape, gathering.lists, block.get());
  task.lists = shape;
  if (task.lists.rows == 0) return find_nothing(snapshot, task);
  task.source = gathering.source(reinterpret_cast<const std::int32_t*>(numbers));
  if (lists.size() == 1) task.source = kernels::EveryList{};
  task.conditions = left_to_test(task.conditions, routes, snapshot.rows());
  task.scratch_bytes = snapshot.policy().scratch_bytes();
  backend.searcher().search(task);
}

}  // namespace halfnn::engine
