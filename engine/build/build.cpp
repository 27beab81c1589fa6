#include "build/build.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <utility>

#include "base/fail.hpp"
#include "base/ids.hpp"
#include "base/input.hpp"
#include "base/log.hpp"
#include "build/codec_training.hpp"
#include "build/kmeans.hpp"
#include "recall/calibrate.hpp"
#include "recall/ground_truth.hpp"
#include "search/search.hpp"

namespace halfnn::engine {
namespace {

Kind choose_kind(std::int64_t rows, const BuildOptions& options) {
  name_of(options.kind);
  if (options.code_bytes && options.kind != Kind::automatic && options.kind != Kind::ivf_pq) {
    fail(ErrorCode::invalid_argument,
         "code bytes are for ivf-pq, not for {}; leave out one of the two", name_of(options.kind));
  }
  if (options.lists) {
    if (options.kind == Kind::exact) {
      fail(ErrorCode::invalid_argument, "an exact index has no lists; leave out one of the two");
    }
    require_list_count(*options.lists);
  }
  if (options.code_bytes) return Kind::ivf_pq;
  if (options.kind != Kind::automatic) return options.kind;
  return rows < fewest_rows_for_lists && !options.lists ? Kind::exact : Kind::ivf_flat;
}

void check_compression(Kind kind, int dim, const BuildOptions& options) {
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  if (options.quantize && options.quantize != Element::i8) {
    fail(invalid, "rows can be quantized only to i8, not to {}", name_of(*options.quantize));
  }
  if (options.quantize && kind == Kind::ivf_pq) {
    fail(invalid, "ivf-pq has codes of its own and cannot be quantized; leave out one of the two");
  }
  const int most = CodecParameters::pairs_in(dim);
  if (options.code_bytes && (*options.code_bytes < 1 || *options.code_bytes > most)) {
    fail(invalid,
         "code bytes is {}; at {} dimensions it must be from 1 to {}, and quantizing to i8 gives a "
         "byte for each column",
         *options.code_bytes, dim, most);
  }
  if (!options.quantize && kind != Kind::ivf_pq) require_kept(options.memory);
}

/// About the root of the rows or, for many that are scanned as bytes, half that: a GPU scores a
/// centroid in the time of dozens of those. The scorer works in whole tiles, so they are filled.
std::int64_t default_lists(std::int64_t rows, bool scans_bytes) {
  constexpr int tile = kernels::CentroidTable::tile;
  double lists = std::sqrt(static_cast<double>(rows));
  if (lists < tile) return std::max(1L, std::lround(lists));
  if (scans_bytes) lists = std::clamp(2.0 * tile, lists / 2, lists);
  return std::lround(lists / tile) * tile;
}

/// Bounds the memory and the time that many lists, or wide rows, take to train.
std::int64_t training_rows(std::int64_t lists, int dim) {
  constexpr std::int64_t most_values = 1 << 28;
  constexpr std::int64_t fewest_per_list = 32;
  return lists * std::clamp(most_values / dim / lists, fewest_per_list, training_rows_per_list);
}

/// Random rows to train on, and others to stand in for queries.
struct Samples {
  std::vector<std::int64_t> training;
  std::vector<std::int64_t> held_out;

  Samples() = default;
  Samples(std::int64_t rows, std::int64_t lists, std::int64_t wanted, bool hold_out,
          Random& random) {
    const std::int64_t held =
        hold_out ? std::min(calibration_queries, kernels::ceil_div(rows, rows_per_held_out)) : 0;
    training = sample_numbers(rows, std::min(rows, wanted + held), random);
    held_out.assign(training.end() - held, training.end());
    training.resize(std::max(std::ssize(training) - held, std::min(rows, lists)));
  }

  std::span<const std::int64_t> first(std::int64_t count) const {
    return std::span(training).first(std::min(count, std::ssize(training)));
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

/// For side work that goes with the rows. With few, or no thread to be had, it is done when needed.
std::launch launch_for(std::int64_t rows) {
  return rows < 1 << 17 ? std::launch::deferred : std::launch::async | std::launch::deferred;
}

/// All that is learnt from samples.
struct Model {
  Layout rows;
  Centroids centroids{};
  std::optional<Layout> codes{};
  std::vector<std::int64_t> held_out{};
  OwnedMatrix held_out_rows{};  ///< Those rows.
};

Model train(const Compute& compute, Feed& feed, Kind kind, const BuildOptions& options,
            Random& random) {
  const std::int64_t rows = feed.shape().count;
  const int dim = feed.shape().dim;
  const auto lists_if = [&](bool bytes) {
    if (kind == Kind::exact) return std::int64_t{1};
    return options.lists.value_or(default_lists(rows, bytes && kind == Kind::ivf_flat));
  };
  // The sample is drawn before the storage is known. If that is not bytes, it serves more lists.
  const std::int64_t for_lists = kind == Kind::exact ? 0 : training_rows(lists_if(true), dim);
  const std::int64_t for_codes = kind == Kind::ivf_pq ? codebook_sample_rows
                                 : options.quantize   ? quantizer_sample_rows
                                                      : 0;
  const auto framing = sample_numbers(rows, std::min(rows, frame_sample_rows), random);
  // A GPU trains so quickly that drawing the sample is worth doing while the frame is fitted.
  const std::shared_future<Samples> drawn = std::async(launch_for(rows), [&] {
    const std::int64_t wanted = std::max(for_lists, for_codes);
    return wanted == 0 ? Samples()
                       : Samples(rows, lists_if(true), wanted, !options.tune_with, random);
  });
  const bool on_device = feed.shape().device != nullptr;
  enum Run { to_frame, to_lists, to_codes, to_hold_out, runs };
  const Feed::NumbersOf numbers_of = [&](int run) -> std::span<const std::int64_t> {
    if (run == to_frame) return framing;
    if (run == to_hold_out) return drawn.get().held_out;
    return drawn.get().first(run == to_lists ? for_lists : for_codes);
  };
  const auto [storage, take] = feed.survey(options.storage, runs, numbers_of, compute.threads);

  const std::int64_t lists = lists_if(is_integral(storage) || options.quantize);
  const Frame frame = Frame::fit(*compute.backend, options.metric, take(to_frame).matrix());
  Model model{.rows = {storage, frame}, .held_out = drawn.get().held_out};
  std::future<OwnedMatrix> held_out_rows = std::async(launch_for(rows), take, to_hold_out);
  if (kind != Kind::exact) {
    const Staging distinct =
        on_device ? distinct_rows(compute, feed.shape(), numbers_of(to_lists), storage)
                  : distinct_rows(compute, take(to_lists));
    model.centroids = train_centroids(compute, frame, distinct.rows(), static_cast<int>(lists),
                                      random, options.progress);
    if (const int made = std::max(1, model.centroids.table().count); made < lists) {
      log(LogLevel::info, "too few distinct rows for {} lists; making {}", lists, made);
    }
  }
  model.held_out_rows = held_out_rows.get();
  if (for_codes == 0) return model;
  const OwnedMatrix sample = take(to_codes);
  const auto code_bytes = static_cast<int>(options.code_bytes.value_or(default_code_bytes(dim)));
  model.codes = {kernels::Element::f32, frame,
                 options.quantize ? train_quantizer(*compute.backend, frame, sample.matrix())
                                  : train_codebook(compute, frame, model.centroids, sample.matrix(),
                                                   code_bytes, random, options.progress)};
  return model;
}

Upkeep first_upkeep(std::int64_t rows, const BuildOptions& options) {
  return {.named_kind = options.kind != Kind::automatic || options.lists || options.code_bytes,
          .named_storage = options.storage.has_value(),
          .named_lists = static_cast<std::int32_t>(options.lists.value_or(0)),
          .trained_rows = rows,
          .measured_rows = rows};
}

/// For rows whose ids are their numbers, which spares looking them up.
Curves calibrate_numbered(const Snapshot& snapshot, const kernels::Matrix& held_out,
                          std::span<const std::int32_t> labels, const Progress& progress) {
  const auto lists_of = [&](std::span<const std::int64_t> ids) {
    std::vector<std::int32_t> lists(ids.size());
    std::ranges::transform(ids, lists.begin(), [&](std::int64_t id) { return labels[id]; });
    return lists;
  };
  const Upkeep& upkeep = snapshot.upkeep;
  // On a GPU the host's part is the larger, so the curves are measured side by side.
  const bool roomy = !snapshot.backend().on_host() && snapshot.lists.on_device() &&
                     !snapshot.residence->options().gpu_bytes;
  return calibrate(snapshot, upkeep.tuning ? upkeep.tuning->matrix() : held_out, upkeep.held_out,
                   lists_of, progress, roomy ? snapshot.compute.threads : 1);
}

}  // namespace

void require_list_count(std::int64_t lists) {
  if (lists >= 1 && lists <= max_lists) return;
  fail(ErrorCode::invalid_argument, "lists is {}; it must be from 1 to {}", lists, max_lists);
}

PlacementPolicy::Placements placements_for(const PlacementPolicy& residence, std::int64_t rows,
                                           const Layout* of_rows, const Layout* of_codes) {
  const auto bytes = [&](const Layout& layout) { return rows * entry_bytes(layout.shape()); };
  return residence.placements(of_rows == nullptr ? 0 : bytes(*of_rows),
                              of_codes == nullptr ? std::nullopt : std::optional(bytes(*of_codes)));
}

Snapshot build(const Compute& compute, View view, const BuildOptions& options) {
  const kernels::Matrix rows = arrived(*compute.backend, checked(view, "row"), options.stream);
  return build(compute, std::make_shared<const PlacementPolicy>(compute, options.memory),
               Feed(rows), options);
}

Snapshot build(const Compute& compute, const RowSource& source, const BuildOptions& options) {
  return build(compute, std::make_shared<const PlacementPolicy>(compute, options.memory),
               Feed(source), options);
}

Snapshot build(const Compute& compute, std::shared_ptr<const PlacementPolicy> residence, Feed feed,
               const BuildOptions& options) {
  const kernels::Matrix rows = feed.shape();
  const Kind kind = choose_kind(rows.count, options);
  check_compression(kind, rows.dim, options);
  if (options.ids) require_ids_of(rows.count, *options.ids);
  const std::span<const std::int64_t> ids = options.ids.value_or(std::span<const std::int64_t>());
  const auto tuning = tuning_queries(compute, options, rows.dim);
  Random random(options.seed);
  // Touching fresh memory takes as long as a GPU takes to train.
  auto zeros =
      std::async(launch_for(rows.count), [&] { return std::vector<std::int32_t>(rows.count); });
  Model model = train(compute, feed, kind, options, random);

  std::optional<Blocks> blocks(std::in_place, compute, std::move(feed), model.rows.element,
                               residence->block_bytes());
  const Labels labels =
      label_rows(*compute.backend, *blocks, model.centroids, zeros.get(), options.progress);
  const std::vector<std::int32_t>& sizes = labels.sizes;
  const auto placements =
      placements_for(*residence, rows.count, &model.rows, model.codes ? &*model.codes : nullptr);
  Snapshot snapshot{.compute = compute,
                    .residence = std::move(residence),
                    .settings = {kind, options.metric, options.seed,
                                 options.ids ? next_id_after(ids, 0) : rows.count},
                    .lists = {placements.rows, model.rows, sizes},
                    .centroids = std::move(model.centroids),
                    .upkeep = first_upkeep(rows.count, options)};
  if (model.codes) snapshot.codes.emplace(placements.codes, *model.codes, sizes);
  append_rows(*compute.backend, snapshot.stores(), *blocks, labels.of_rows, ids, options.progress);
  blocks.reset();

  if (tuning) {
    const auto chosen =
        sample_numbers(tuning->count, std::min(tuning->count, calibration_queries), random);
    snapshot.upkeep.tuning = std::make_shared<const OwnedMatrix>(
        gather(*tuning, chosen, tuning->element, compute.threads));
  }
  for (const std::int64_t row : model.held_out) {
    if (snapshot.is_approximate()) snapshot.upkeep.held_out.push_back(ids.empty() ? row : ids[row]);
  }
  if (sizes.size() > 1) {
    snapshot.measured = options.ids
                            ? calibrate(snapshot, snapshot, calibration_queries, options.progress)
                            : calibrate_numbered(snapshot, model.held_out_rows.matrix(),
                                                 labels.of_rows, options.progress);
  }
  snapshot.rerank_curves = measure_rerank_curves(snapshot, snapshot);
  if (options.memory.originals == Originals::dropped) drop_originals(snapshot);
  return snapshot;
}

}  // namespace halfnn::engine
