#include "trial.hpp"

#include <algorithm>
#include <utility>

#include "console.hpp"

namespace halfnn::cli {
namespace {

constexpr double search_budget = 0.1;

}  // namespace

double median_seconds(const std::function<void()>& work, double budget) {
  std::vector<double> times;
  for (; budget > 0; budget -= times.back()) times.push_back(seconds_of(work));
  std::ranges::sort(times);
  return times[times.size() / 2];
}

Trial::Trial(const datasets::Reader& queries, datasets::Truth truth, std::optional<int> base)
    : truth_(std::move(truth)),
      base_(base),
      pinned_(queries, queries.rows(), truth_.k, pinned_memory()),
      pageable_(queries, queries.rows(), truth_.k, std::pmr::new_delete_resource()) {
  pinned_.read(0);
  pageable_.read(0);
}

double Trial::recall_at(const Index& index, std::int64_t probes) {
  if (!scale_) {
    pinned_.search(index, {.k = truth_.k});
    scale_ = TruthScale::find(truth_, pinned_, base_);
    scale_->apply(truth_);
  }
  const SearchOptions options{.k = truth_.k, .probes = probes};
  pinned_.search(index, options);
  Recall recall;
  recall.add(truth_, pinned_, index, options);
  return recall.value();
}

std::int64_t Trial::fewest_probes(const Index& index, double recall) {
  const std::int64_t lists = index.info().lists;
  std::int64_t too_few = 0;
  std::int64_t enough = index.probes_for({.k = truth_.k, .recall = recall});
  while (enough < lists && recall_at(index, enough) < recall) {
    too_few = std::exchange(enough, std::min(lists, 2 * enough));
  }
  while (enough - too_few > 1) {
    const std::int64_t middle = (too_few + enough) / 2;
    (recall_at(index, middle) >= recall ? enough : too_few) = middle;
  }
  return enough;
}

Measurement Trial::measure(const Index& index, std::int64_t probes) {
  Measurement result;
  result.probes = probes;
  result.recall = recall_at(index, probes);  // Warms the search up too.
  SearchOptions options{.k = truth_.k, .probes = probes};
  const auto time_with = [&](Batch& batch) {
    return median_seconds([&] { batch.search(index, options); }, search_budget);
  };
  const bool on_cpu = index.info().device.starts_with("cpu");
  if (on_cpu) options.report = &result.report;  // There, timing the stages costs nothing.
  result.pinned_seconds = time_with(pinned_);
  result.pageable_seconds = on_cpu ? result.pinned_seconds : time_with(pageable_);
  if (!on_cpu) {
    options.report = &result.report;
    time_with(pinned_);
  }
  return result;
}

}  // namespace halfnn::cli
