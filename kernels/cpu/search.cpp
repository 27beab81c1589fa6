#include "cpu/search.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

#include "cpu/bits/scan.hpp"
#include "cpu/rows/scan.hpp"
#include "cpu/score.hpp"
#include "kernels/host/parallel.hpp"
#include "kernels/visitors.hpp"

namespace halfnn::kernels::cpu {
namespace {

/// Returns the lists that each query probes, unless the task names them or probes them all.
ArenaVector<std::int32_t> picked_lists(const SearchTask& task, const InnerLoops& loops,
                                       int threads) {
  if (task.nearest() == nullptr) return {};
  ArenaVector<std::int32_t> picked(task.queries.count * task.probes());
  pick(task.queries, *task.nearest(), picked, loops, threads);
  return picked;
}

Visitors visitors_of(const SearchTask& task, std::span<const std::int32_t> picked) {
  if (task.probes_all()) return Visitors(task.queries.count);
  if (const GivenLists* given = task.given())
    picked = std::span(given->lists, task.queries.count * given->count);
  return {picked, task.probes(), task.lists.count};
}

void search_batch(const SearchTask& task, const InnerLoops& loops, int threads) {
  using Clock = std::chrono::steady_clock;
  auto mark = Clock::now();
  const auto finished = [&](std::string_view stage) {
    if (task.profile == nullptr) return;
    const auto started = std::exchange(mark, Clock::now());
    task.profile->add(stage, std::chrono::duration<double>(mark - started).count());
  };
  const std::int64_t count = task.queries.count;
  const Batch batch(task, loops, threads);
  const Visitors visitors = visitors_of(task, picked_lists(task, loops, threads));
  finished("score");
  Shortlists shortlists(batch, task.k);
  scan_rows(batch, visitors, shortlists, threads);
  finished("scan");

  std::atomic<std::int64_t> survivors = 0;
  parallel_for(threads, count, ceil_div(2048, task.k), [&](std::int64_t first, std::int64_t last) {
    std::int64_t offered = 0;
    for (std::int64_t q = first; q < last; ++q) {
      offered +=
          shortlists.finish(q, task.output.ids + q * task.k, task.output.distances + q * task.k);
    }
    survivors += offered;
  });
  finished("select");
  if (task.profile != nullptr) task.profile->survivors += survivors;
}

void search_rows(const SearchTask& task, const InnerLoops& loops, int threads) {
  constexpr std::int64_t scratch_bytes = std::int64_t{128} << 20;
  const std::int64_t bytes_each = 20 * Shortlists::capacity_for(task.k, task.lists) +
                                  8 * (padded_dim(task.lists.dim) + task.probes()) + 128;
  const std::int64_t most = std::clamp<std::int64_t>(scratch_bytes / bytes_each, 1, 1 << 15);
  const std::int64_t batch = ceil_div(task.queries.count, ceil_div(task.queries.count, most));
  for (std::int64_t first = 0; first < task.queries.count; first += batch) {
    search_batch(task.part(first, std::min(batch, task.queries.count - first)), loops, threads);
  }
}

/// Threads share out the queries, since codes are so short that reading them again costs less than
/// sharing each query's hits would.
void search_bits(const SearchTask& task, const InnerLoops& loops, int threads) {
  constexpr std::int64_t codes_per_thread = 1 << 17;
  using Clock = std::chrono::steady_clock;
  const std::int64_t count = task.queries.count;
  const double codes = static_cast<double>(count) * task.probes() * task.lists.mean_size();
  const auto workers =
      static_cast<std::int64_t>(std::clamp<double>(codes / codes_per_thread, 1, threads));
  const std::int64_t parts = round_up(ceil_div(count, most_bit_queries_for(task)), workers);
  std::atomic<std::int64_t> survivors = 0;
  std::atomic<Clock::rep> scoring = 0;
  std::atomic<Clock::rep> working = 0;
  const auto started = Clock::now();
  parallel_for(threads, count, ceil_div(count, parts), [&](std::int64_t first, std::int64_t last) {
    const auto mark = Clock::now();
    const SearchTask part = task.part(first, last - first);
    const ArenaVector<std::int32_t> picked = picked_lists(part, loops, 1);
    const Visitors visitors = visitors_of(part, picked);
    // A lone query starts with its nearest lists, which soon give it a tight limit.
    const std::span order = std::span(picked).first(part.queries.count == 1 ? picked.size() : 0);
    scoring += (Clock::now() - mark).count();
    survivors += scan_bits(part, visitors, order, loops);
    working += (Clock::now() - mark).count();
  });
  if (task.profile == nullptr) return;
  const double seconds = std::chrono::duration<double>(Clock::now() - started).count();
  const double share = static_cast<double>(scoring) / static_cast<double>(working + 1);
  task.profile->add("score", seconds * share);
  task.profile->add("scan", seconds * (1 - share));
  task.profile->survivors += survivors;
}

}  // namespace

void pick(Matrix queries, const NearestLists& nearest, std::span<std::int32_t> lists,
          const InnerLoops& loops, int threads) {
  parallel_for(threads, queries.count, 128, [&](std::int64_t first, std::int64_t last) {
    ArenaVector<std::uint64_t> keys;
    const auto take = [&](std::int64_t q, const float* /*framed*/, std::span<const float> scores) {
      if (std::isnan(scores[0])) throw QueryNotFinite();
      nearest_lists(scores, nearest.count, keys);
      if (queries.count == 1) std::ranges::sort(keys);
      std::ranges::transform(keys, &lists[q * nearest.count], list_of);
    };
    for_each_scored(loops, nearest.centroids, Scored(queries), first, last, std::cref(take));
  });
}

void search(const SearchTask& task, const InnerLoops& loops, int threads) {
  const auto as_rows = [&](const auto& /*encoding*/) { search_rows(task, loops, threads); };
  const auto as_bits = [&](const auto& /*encoding*/) { search_bits(task, loops, threads); };
  if (task.lists.frame.metric == Metric::hamming) return as_bits(task.lists.encoding);
  task.lists.encoding.match(as_rows, as_rows, as_rows, as_bits);
}

}  // namespace halfnn::kernels::cpu
