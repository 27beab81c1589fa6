// The case of the service benchmark that grows an index from nothing.
#include <fmt/format.h>

#include "benchmarks/service/timings.hpp"

namespace halfnn::benchmarks {

void growth(const Workload& work) {
  constexpr std::int64_t each = 1000;
  constexpr std::int64_t comparisons = 10;
  const BuildOptions options{.metric = work.metric};
  const View queries = work.queries.part(0, large_batch);
  std::pmr::vector<std::int64_t> ids(queries.rows * k, pinned_memory());
  std::pmr::vector<float> distances(queries.rows * k, pinned_memory());
  const auto search_seconds = [&](const Index& index) {
    return Timings::of(work.seconds / comparisons,
                       [&](std::int64_t /*turn*/) { index.search(queries, ids, distances); })
        .quantile(0.5);
  };

  // The first build of a process also loads the kernels.
  Index::build(work.rows.all(), options);
  Index grown = Index::create(work.rows.dim, options);
  const std::int64_t adds = std::max<std::int64_t>(1, work.rows.rows / each);
  Timings timings;
  double building = 0;
  for (std::int64_t turn = 0; turn < adds; ++turn) {
    timings.time([&] { grown.add(work.rows.part(turn, each)); });
    if (turn * comparisons / adds == (turn + 1) * comparisons / adds) continue;
    const auto start = Clock::now();
    const Index fresh = Index::build(work.rows.part(0, grown.size()), options);
    building = seconds_since(start);
    fmt::print("{} rows: {} lists against {}, and a search takes {:.2f} times as long\n",
               grown.size(), grown.info().lists, fresh.info().lists,
               search_seconds(grown) / search_seconds(fresh));
  }
  // Whatever an add takes beyond the median counts as upkeep, the moving of full lists included.
  const double upkeep = timings.total_over(timings.quantile(0.5));
  fmt::print(
      "adds: {}; {:.0f} ms in all, of which {:.0f} ms is upkeep, or {:.1f} builds of {:.0f} ms\n",
      timings.summary(), 1e3 * timings.total(), 1e3 * upkeep, upkeep / building, 1e3 * building);
}

}  // namespace halfnn::benchmarks
