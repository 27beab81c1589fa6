#include "build.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "calibrate.hpp"
#include "fail.hpp"
#include "ids.hpp"
#include "input.hpp"
#include "kmeans.hpp"
#include "log.hpp"
#include "search.hpp"

namespace halfnn::engine {
namespace {

Kind choose_kind(std::int64_t rows, const BuildOptions& options) {
  if (options.lists) {
    if (options.kind == Kind::exact) {
      fail(ErrorCode::invalid_argument, "an exact index has no lists; leave out one of the two");
    }
    require_list_count(*options.lists);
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

/// Random rows to train on, and others to stand in for queries.
struct Samples {
  std::vector<std::int64_t> training;
  std::vector<std::int64_t> held_out;

  Samples(std::int64_t rows, std::int64_t lists, bool hold_out, Random& random) {
    const std::int64_t held =
        hold_out ? std::min(calibration_queries, kernels::ceil_div(rows, rows_per_stand_in)) : 0;
    training = sample_numbers(rows, std::min(rows, lists * training_rows_per_list + held), random);
    held_out.assign(training.end() - held, training.end());
    training.resize(std::max(std::ssize(training) - held, std::min(rows, lists)));
  }
};

std::optional<kernels::Matrix> tuning_queries(const Compute& compute, const BuildOptions& options,
                                              int dim) {
  if (!options.tune_with) return std::nullopt;
  const kernels::Matrix queries = arrived(
      *compute.backend, checked_queries(*options.tune_with, dim, "tuning query"), options.stream);
  require_finite(queries, "tuning query", compute.threads);
  if (queries.count == 0) fail(ErrorCode::invalid_argument, "there are no queries to tune with");
  if (queries.count < fewest_calibration_queries) {
    log(LogLevel::warning, "tuning with only {} queries; recall is measured well with {} or more",
        queries.count, fewest_calibration_queries);
  }
  return queries;
}

/// Returns the lists and each row's label.
std::pair<ListStore, std::vector<std::int32_t>> fill_lists(const Compute& compute, Blocks blocks,
                                                           const Frame& frame, Centroids& centroids,
                                                           std::span<const std::int64_t> ids,
                                                           const Progress& progress) {
  std::vector<std::int32_t> labels = label_rows(*compute.backend, blocks, centroids, progress);
  ListStore lists(compute.backend, blocks.storage(), frame,
                  count_labels(labels, std::max(1, centroids.table().count)));
  append_rows(lists, blocks, labels, ids, progress);
  return {std::move(lists), std::move(labels)};
}

/// For rows whose ids are their numbers, which spares looking them up.
Curves calibrate_numbered(const Snapshot& snapshot, const kernels::Matrix& stand_ins,
                          std::span<const std::int32_t> labels, const Progress& progress) {
  const auto lists_of = [&](std::span<const std::int64_t> ids) {
    std::vector<std::int32_t> lists(ids.size());
    std::ranges::transform(ids, lists.begin(), [&](std::int64_t id) { return labels[id]; });
    return lists;
  };
  const Upkeep& upkeep = snapshot.upkeep;
  return calibrate(snapshot, upkeep.tuning ? upkeep.tuning->matrix() : stand_ins, upkeep.stand_ins,
                   lists_of, progress);
}

}  // namespace

void require_list_count(std::int64_t lists) {
  if (lists >= 1 && lists <= max_lists) return;
  fail(ErrorCode::invalid_argument, "lists is {}; it must be from 1 to {}", lists, max_lists);
}

Snapshot build(const Compute& compute, View view, const BuildOptions& options,
               std::int64_t block_bytes) {
  const Kind kind = choose_kind(view.rows, options);
  const kernels::Matrix rows = arrived(*compute.backend, checked(view, "row"), options.stream);
  const std::vector<std::int64_t> ids = ids_for(rows.count, options.ids, 0);
  const kernels::Element storage = choose_storage(rows, options.storage, compute.threads);
  const auto tuning = tuning_queries(compute, options, rows.dim);

  Random random(options.seed);
  const auto stored = [&](std::span<const std::int64_t> chosen) {
    return gather(rows, chosen, storage, compute.threads);
  };
  const auto framing = sample_numbers(rows.count, std::min(rows.count, frame_sample_rows), random);
  const Frame frame = Frame::fit(*compute.backend, options.metric, stored(framing).matrix());

  Centroids centroids;
  std::vector<std::int64_t> held_out;
  if (kind == Kind::ivf_flat) {
    const std::int64_t lists = options.lists.value_or(default_lists(rows.count));
    Samples samples(rows.count, lists, !tuning, random);
    centroids = train_centroids(compute, frame, stored(samples.training), static_cast<int>(lists),
                                random, options.progress);
    held_out = std::move(samples.held_out);
    if (const int made = std::max(1, centroids.table().count); made < lists) {
      log(LogLevel::info, "too few distinct rows for {} lists; making {}", lists, made);
    }
  }

  auto [lists, labels] = fill_lists(compute, Blocks(compute, rows, storage, block_bytes), frame,
                                    centroids, ids, options.progress);
  Snapshot snapshot{.compute = compute,
                    .settings = {kind, options.metric, options.seed, next_id_after(ids, 0)},
                    .lists = std::move(lists),
                    .centroids = std::move(centroids),
                    .upkeep = {.named_kind = options.kind != Kind::automatic || options.lists,
                               .named_storage = options.storage.has_value(),
                               .named_lists = static_cast<std::int32_t>(options.lists.value_or(0)),
                               .trained_rows = rows.count,
                               .measured_rows = rows.count}};
  if (tuning) {
    const auto chosen =
        sample_numbers(tuning->count, std::min(tuning->count, calibration_queries), random);
    snapshot.upkeep.tuning = std::make_shared<const OwnedMatrix>(
        gather(*tuning, chosen, tuning->element, compute.threads));
  }
  if (snapshot.lists.view().count == 1) return snapshot;

  for (const std::int64_t row : held_out) snapshot.upkeep.stand_ins.push_back(ids[row]);
  snapshot.measured =
      options.ids
          ? calibrate(snapshot, snapshot, calibration_queries, options.progress)
          : calibrate_numbered(snapshot, stored(held_out).matrix(), labels, options.progress);
  return snapshot;
}

}  // namespace halfnn::engine
