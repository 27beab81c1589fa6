#include "build/build.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "base/fail.hpp"
#include "base/ids.hpp"
#include "base/input.hpp"
#include "base/log.hpp"
#include "build/choices.hpp"
#include "build/training.hpp"
#include "recall/calibrate.hpp"
#include "recall/ground_truth.hpp"
#include "recall/rerank_curves.hpp"
#include "search/search.hpp"

namespace halfnn::engine {
namespace {

std::optional<kernels::Matrix> tuning_queries(const Compute& compute, const BuildOptions& options,
                                              int dim) {
  if (!options.tune_with) return std::nullopt;
  const kernels::Matrix queries =
      arrived(compute.backend->memory(), checked_queries(*options.tune_with, dim, "tuning query"),
              options.stream);
  require_finite(queries, "tuning query", compute.threads);
  if (queries.count == 0) fail(ErrorCode::invalid_argument, "there are no queries to tune with");
  if (queries.count < fewest_calibration_queries) {
    log(LogLevel::warning, "tuning with only {} queries; recall is measured well with {} or more",
        queries.count, fewest_calibration_queries);
  }
  return queries;
}

Upkeep first_upkeep(std::int64_t rows, const BuildOptions& options) {
  return {.named_kind = options.kind != Kind::automatic || options.lists || options.code_bytes,
          .named_storage = options.storage.has_value(),
          .named_lists = static_cast<std::int32_t>(options.lists.value_or(0)),
          .trained_rows = rows,
          .measured_rows = rows};
}

/// Measures recall against probes when each row's id is its number. `labels` then gives an id's
/// list directly, with no search of the lists.
Curves calibrate_numbered(const Snapshot& snapshot, const kernels::Matrix& held_out,
                          std::span<const std::int32_t> labels, const Progress& progress) {
  const auto lists_of = [&](std::span<const std::int64_t> ids) {
    std::vector<std::int32_t> lists(ids.size());
    std::ranges::transform(ids, lists.begin(), [&](std::int64_t id) { return labels[id]; });
    return lists;
  };
  const CalibrationSample& sample = snapshot.recall.sample;
  // With a GPU, most of the time is spent on the host, so the curves are measured in parallel if
  // memory allows.
  const bool roomy = !snapshot.backend().memory().on_host() &&
                     snapshot.stores.primary().on_device() &&
                     !snapshot.policy().options().gpu_bytes;
  return calibrate(snapshot, sample.tuning ? sample.tuning->matrix() : held_out, sample.held_out,
                   lists_of, progress, roomy ? snapshot.compute().threads : 1);
}

}  // namespace

PlacementPolicy::Placements placements_for(const PlacementPolicy& policy, std::int64_t rows,
                                           const Layout* of_rows, const Layout* of_codes) {
  const auto bytes = [&](const Layout& layout) { return rows * entry_bytes(layout.shape()); };
  return policy.placements(of_rows == nullptr ? 0 : bytes(*of_rows),
                           of_codes == nullptr ? std::nullopt : std::optional(bytes(*of_codes)));
}

Snapshot build(const Compute& compute, View view, const BuildOptions& options) {
  const kernels::Matrix rows =
      arrived(compute.backend->memory(), checked(view, "row"), options.stream);
  return build(std::make_shared<const Resources>(compute, options.memory), Feed(rows), options);
}

Snapshot build(const Compute& compute, const RowSource& source, const BuildOptions& options) {
  return build(std::make_shared<const Resources>(compute, options.memory), Feed(source), options);
}

Snapshot build(const std::shared_ptr<const Resources>& resources, Feed feed,
               const BuildOptions& options) {
  const Compute& compute = resources->compute;
  const kernels::Matrix rows = feed.shape();
  const Kind kind = choose_kind(rows.count, options);
  const std::optional<CodeRequest> codes = choose_codes(kind, rows.dim, options);
  if (options.ids) require_ids_of(rows.count, *options.ids);
  const std::span<const std::int64_t> ids = options.ids.value_or(std::span<const std::int64_t>());
  const auto tuning = tuning_queries(compute, options, rows.dim);
  Random random(options.seed);
  // The labels are allocated in the background, because touching that much fresh memory takes as
  // long as a GPU takes to train.
  auto zeros =
      std::async(launch_for(rows.count), [&] { return std::vector<std::int32_t>(rows.count); });
  TrainedModel model = train(compute, feed, kind, codes, options, random);

  std::optional<Blocks> blocks(std::in_place, compute, std::move(feed),
                               model.rows.decoded_element(), resources->policy.block_bytes());
  const Labels labels =
      label_rows(*compute.backend, *blocks, model.centroids, zeros.get(), options.progress);
  const std::vector<std::int32_t>& sizes = labels.sizes;
  const auto placements = placements_for(resources->policy, rows.count, &model.rows,
                                         model.codes ? &*model.codes : nullptr);
  Snapshot snapshot{.resources = resources,
                    .settings = {kind, options.metric, options.seed,
                                 options.ids ? next_id_after(ids, 0) : rows.count},
                    .stores = {.originals = ListStore(placements.rows, model.rows, sizes)},
                    .centroids = std::move(model.centroids),
                    .upkeep = first_upkeep(rows.count, options)};
  if (model.codes) snapshot.stores.codes.emplace(placements.codes, *model.codes, sizes);
  append_rows(*compute.backend, snapshot.stores.all(), *blocks, labels.of_rows, ids,
              options.progress);
  blocks.reset();

  if (tuning) {
    const auto chosen =
        sample_numbers(tuning->count, std::min(tuning->count, calibration_queries), random);
    snapshot.recall.sample.tuning = std::make_shared<const OwnedMatrix>(
        gather(*tuning, chosen, tuning->element, compute.threads));
  }
  for (const std::int64_t row : model.held_out) {
    if (snapshot.is_approximate())
      snapshot.recall.sample.held_out.push_back(ids.empty() ? row : ids[row]);
  }
  if (sizes.size() > 1) {
    snapshot.recall.by_probes =
        options.ids ? calibrate(snapshot, snapshot, calibration_queries, options.progress)
                    : calibrate_numbered(snapshot, model.held_out_rows.matrix(), labels.of_rows,
                                         options.progress);
  }
  snapshot.recall.by_depth = measure_rerank_curves(snapshot, snapshot);
  if (options.memory.originals == Originals::dropped) drop_originals(snapshot);
  return snapshot;
}

}  // namespace halfnn::engine
