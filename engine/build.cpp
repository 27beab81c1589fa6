#include "build.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "blocks.hpp"
#include "calibrate.hpp"
#include "fail.hpp"
#include "input.hpp"
#include "kmeans.hpp"
#include "log.hpp"
#include "search.hpp"

namespace halfnn::engine {
namespace {

/// Below this, scanning every row costs little more than choosing lists would.
constexpr std::int64_t fewest_rows_for_lists = 50'000;
/// With fewer queries than this, a recall curve is little more than a guess.
constexpr std::int64_t fewest_tuning_queries = 200;

Kind choose_kind(std::int64_t rows, const BuildOptions& options) {
  if (options.lists) {
    if (options.kind == Kind::exact) {
      fail(ErrorCode::invalid_argument, "an exact index has no lists; leave out one of the two");
    }
    if (*options.lists < 1 || *options.lists > max_lists) {
      fail(ErrorCode::invalid_argument, "lists is {}; it must be from 1 to {}", *options.lists,
           max_lists);
    }
    return Kind::ivf_flat;
  }
  if (options.kind != Kind::automatic) return options.kind;
  return rows < fewest_rows_for_lists ? Kind::exact : Kind::ivf_flat;
}

/// About the root of the rows. The scorer works in whole tiles of centroids, so they are filled.
std::int64_t default_lists(std::int64_t rows) {
  const double root = std::sqrt(static_cast<double>(rows));
  constexpr int tile = kernels::CentroidTable::tile;
  return root < tile ? std::max(1L, std::lround(root)) : std::lround(root / tile) * tile;
}

/// Labels every row first, so that each list can be given exactly the room that it needs.
ListStore fill_lists(const Compute& compute, Blocks blocks, const Frame& frame,
                     Centroids& centroids, std::span<std::int32_t> labels,
                     const Progress& progress) {
  if (const kernels::CentroidTable& table = centroids.table(); table.count > 0) {
    std::vector<float> reaches(table.frame.metric == kernels::Metric::ip ? table.count : 0);
    blocks.for_each(progress, "assigning rows", [&](kernels::Rows block, std::int64_t first) {
      compute.backend->assign(block, table, {labels.subspan(first, block.count), {}, reaches});
    });
    if (!reaches.empty()) centroids.set_reaches(*compute.backend, std::move(reaches));
  }
  std::vector<std::int32_t> sizes(std::max(1, centroids.table().count));
  for (const std::int32_t label : labels) ++sizes[label];

  ListStore lists(compute.backend, blocks.storage(), frame, sizes);
  std::vector<std::int64_t> ids;
  blocks.for_each(progress, "filling lists", [&](kernels::Rows block, std::int64_t first) {
    ids.resize(block.count);
    std::iota(ids.begin(), ids.end(), first);
    lists.append(block, labels.subspan(first, block.count), ids);
  });
  return lists;
}

/// Random rows to train on, and others to stand in for queries. A centroid leans toward the rows
/// that trained it, so those would make recall look better than it is.
struct Samples {
  std::vector<std::int64_t> training;
  std::vector<std::int64_t> held_out;

  Samples(std::int64_t rows, std::int64_t lists, bool hold_out, Random& random) {
    const std::int64_t held = hold_out ? std::min(calibration_queries, (rows + 3) / 4) : 0;
    training = sample_numbers(rows, std::min(rows, lists * training_rows_per_list + held), random);
    held_out.assign(training.end() - held, training.end());
    training.resize(std::max(std::ssize(training) - held, std::min(rows, lists)));
  }
};

std::optional<kernels::Matrix> tuning_queries(const BuildOptions& options, int dim, int threads) {
  if (!options.tune_with) return std::nullopt;
  const kernels::Matrix queries = checked_queries(*options.tune_with, dim, "tuning query");
  require_finite(queries, "tuning query", threads);
  if (queries.count == 0) fail(ErrorCode::invalid_argument, "there are no queries to tune with");
  if (queries.count < fewest_tuning_queries) {
    log(LogLevel::warning, "tuning with only {} queries; recall is measured well with {} or more",
        queries.count, fewest_tuning_queries);
  }
  return queries;
}

}  // namespace

Snapshot build(const Compute& compute, View view, const BuildOptions& options,
               std::int64_t block_bytes) {
  const Settings settings{choose_kind(view.rows, options), options.metric, options.seed, view.rows};
  const kernels::Matrix rows = checked(view, "row");
  const kernels::Element storage = choose_storage(rows, options.storage, compute.threads);
  const auto tuning = tuning_queries(options, rows.dim, compute.threads);

  Random random(options.seed);
  const auto stored = [&](std::span<const std::int64_t> chosen) {
    return gather(rows, chosen, storage, compute.threads);
  };
  const auto framing = sample_numbers(rows.count, std::min(rows.count, frame_sample_rows), random);
  const Frame frame = Frame::fit(*compute.backend, options.metric, stored(framing).matrix());

  Centroids centroids;
  std::vector<std::int64_t> held_out;
  if (settings.kind == Kind::ivf_flat) {
    const std::int64_t lists = options.lists.value_or(default_lists(rows.count));
    Samples samples(rows.count, lists, !tuning, random);
    centroids = train_centroids(compute, frame, stored(samples.training), static_cast<int>(lists),
                                random, options.progress);
    held_out = std::move(samples.held_out);
    if (const int made = std::max(1, centroids.table().count); made < lists) {
      log(LogLevel::info, "too few distinct rows for {} lists; making {}", lists, made);
    }
  }

  std::vector<std::int32_t> labels(rows.count);
  ListStore lists = fill_lists(compute, Blocks(compute, rows, storage, block_bytes), frame,
                               centroids, labels, options.progress);
  Snapshot snapshot{compute, settings, std::move(lists), std::move(centroids), {}};
  if (snapshot.lists.view().count == 1) return snapshot;

  OwnedMatrix queries = stored(held_out);
  if (tuning) {
    const std::int64_t count = std::min(tuning->count, calibration_queries);
    queries = gather(*tuning, sample_numbers(tuning->count, count, random), tuning->element,
                     compute.threads);
  }
  snapshot.curves = calibrate(snapshot, queries.matrix(), held_out, labels, options.progress);
  return snapshot;
}

}  // namespace halfnn::engine
