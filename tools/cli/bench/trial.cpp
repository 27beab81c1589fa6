#include "cli/bench/trial.hpp"

#include <algorithm>
#include <utility>

#include "frontend/common/console.hpp"
#include "frontend/common/index_facts.hpp"

namespace halfnn::cli {
namespace {

constexpr double search_budget = 0.1;
/// If doubling the probes gains less recall than this, the codes' precision is the limit.
constexpr double least_gain = 1e-4;

}  // namespace

double median_seconds(const std::function<void()>& work, double budget) {
  std::vector<double> times;
  for (; budget > 0; budget -= times.back()) times.push_back(seconds_of(work));
  std::ranges::sort(times);
  return times[times.size() / 2];
}

Trial::Trial(const datasets::Reader& queries, datasets::Truth truth, std::optional<int> base,
             std::optional<std::int64_t> rerank)
    : truth_(std::move(truth)),
      base_(base),
      rerank_(rerank),
      pinned_(queries, queries.rows(), truth_.k, {pinned_memory()}),
      pageable_(queries, queries.rows(), truth_.k, {std::pmr::new_delete_resource()}) {
  pinned_.read(0);
  pageable_.read(0);
}

SearchOptions Trial::options_for(std::optional<std::int64_t> probes) const {
  return {.k = truth_.k, .probes = probes, .rerank = rerank_};
}

double Trial::recall_at(const Index& index, std::optional<std::int64_t> probes) {
  if (!scale_) {
    pinned_.search(index, options_for({}));
    scale_ = TruthScale::find(truth_, pinned_, base_);
    scale_->apply(truth_);
  }
  const SearchOptions options = options_for(probes);
  pinned_.search(index, options);
  Recall recall;
  recall.add(truth_, pinned_, index, options);
  return recall.value();
}

std::optional<std::int64_t> Trial::fewest_probes(const Index& index, double recall) {
  const IndexInfo info = index.info();
  const bool lossy = is_compressed(info);
  std::int64_t too_few = 0;
  // A compressed index may refuse a recall that these queries do reach, so start from its default.
  std::int64_t enough =
      index.probes_for(lossy ? options_for({}) : SearchOptions{.k = truth_.k, .recall = recall});
  for (double before = -1; lossy || enough < info.lists;) {
    const double reached = recall_at(index, enough);
    if (reached >= recall) break;
    if (lossy && (enough == info.lists || reached < before + least_gain)) return std::nullopt;
    before = reached;
    too_few = std::exchange(enough, std::min(info.lists, 2 * enough));
  }
  while (enough - too_few > 1) {
    const std::int64_t middle = (too_few + enough) / 2;
    (recall_at(index, middle) >= recall ? enough : too_few) = middle;
  }
  return enough;
}

Timing Trial::measure(const Index& index, std::optional<std::int64_t> probes) {
  Timing result;
  SearchOptions options = options_for(probes);
  result.probes = index.probes_for(options);
  result.recall = recall_at(index, probes);  // Warms the search up too.
  const auto time_with = [&](Batch& batch) {
    return median_seconds([&] { batch.search(index, options); }, search_budget);
  };
  const bool on_cpu = index.info().device.starts_with("cpu");
  if (on_cpu) options.report = &result.report;  // On a CPU, timing the stages is free.
  result.pinned_seconds = time_with(pinned_);
  result.pageable_seconds = on_cpu ? result.pinned_seconds : time_with(pageable_);
  if (!on_cpu) {
    options.report = &result.report;
    time_with(pinned_);
  }
  return result;
}

}  // namespace halfnn::cli
