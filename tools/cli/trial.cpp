#include "trial.hpp"

#include <algorithm>
#include <utility>

#include "console.hpp"

namespace halfnn::cli {
namespace {

constexpr double search_budget = 0.1;

std::span<const std::byte> bytes_of(View view) {
  const std::size_t each = view.element == Element::f32 ? 4 : view.element == Element::f16 ? 2 : 1;
  return {static_cast<const std::byte*>(view.data), each * view.rows * view.dim};
}

}  // namespace

double median_seconds(const std::function<void()>& work, double budget) {
  std::vector<double> times;
  for (; budget > 0; budget -= times.back()) times.push_back(seconds_of(work));
  std::ranges::sort(times);
  return times[times.size() / 2];
}

Trial::Buffers::Buffers(View from, std::int64_t k, std::pmr::memory_resource* memory)
    : bytes(bytes_of(from).begin(), bytes_of(from).end(), memory),
      queries{bytes.data(), from.element, from.rows, from.dim},
      ids(from.rows * k, memory),
      distances(ids.size(), memory) {}

void Trial::Buffers::search(const Index& index, const SearchOptions& options) {
  index.search(queries, ids, distances, options);
}

Trial::Trial(View queries, const datasets::Truth& truth)
    : truth_(truth),
      pinned_(queries, truth.k, pinned_memory()),
      pageable_(queries, truth.k, std::pmr::new_delete_resource()) {}

double Trial::recall_at(const Index& index, std::int64_t probes) {
  pinned_.search(index, {.k = truth_.k, .probes = probes});
  datasets::Recall recall;
  recall.add(truth_, pinned_.ids, pinned_.distances);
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
  const auto time_with = [&](Buffers& buffers) {
    return median_seconds([&] { buffers.search(index, options); }, search_budget);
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
