#include "update/upkeep.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "build/choices.hpp"
#include "recall/calibrate.hpp"
#include "recall/rerank_curves.hpp"
#include "update/relocation.hpp"
#include "update/rewriting.hpp"

namespace halfnn::engine {
namespace {

using Writer = LiveIndex::Writer;

/// An index that has grown this many times over is worth training again.
constexpr std::int64_t outgrown = 8;

void suggest_retraining(const Snapshot& now) {
  const std::int64_t rows = now.rows();
  const bool would_gain = now.settings.kind == Kind::exact
                              ? !now.upkeep.named_kind
                              : rows >= outgrown * now.upkeep.trained_rows;
  if (!would_gain || rows < fewest_rows_for_lists || !now.has_originals()) return;
  log(LogLevel::info,
      "the index has grown to {} rows; compacting it with retrain would make searches quicker",
      rows);
}

void measure_again(Writer& writer) {
  Snapshot next = writer.current();
  const std::int64_t rows = next.rows();
  next.recall.by_probes = calibrate(next, next, calibration_queries);
  next.recall.by_depth = measure_rerank_curves(next, next);
  next.upkeep.measured_rows = rows;
  next.upkeep.changed_rows = 0;
  writer.commit(std::move(next), {});
}

}  // namespace

std::int64_t weight_of(const Snapshot& snapshot, const kernels::Matrix& added) {
  constexpr std::int64_t most_sampled = 64;
  // A row that does not suit the codes counts as this many changes, so that recall is measured
  // again before such rows make up a hundredth of the index.
  constexpr std::int64_t unsuited_weight = 32;
  if (!snapshot.stores.codes || snapshot.upkeep.trained_rows == 0) return added.count;
  Random random(snapshot.settings.seed + snapshot.upkeep.changed_rows);
  const std::int64_t sampled = std::min(added.count, most_sampled);
  const OwnedMatrix sample =
      gather(added, sample_numbers(added.count, sampled, random), added.element, 1);
  std::int64_t unsuited = 0;
  for (std::int64_t i = 0; i < sampled; ++i) {
    unsuited += snapshot.stores.codes->layout().codec()->suits(sample.matrix(), i) ? 0 : 1;
  }
  // The warning needs more than a quarter of the sample to be unsuited, since any data has a few
  // outliers. It is not given for a small index that will soon retrain itself.
  const bool lasting =
      !snapshot.has_originals() || snapshot.upkeep.trained_rows >= frame_sample_rows;
  if (lasting && 4 * unsuited > sampled && snapshot.resources->warnings.first_of(Doubt::drift)) {
    log(LogLevel::warning,
        "rows are being added outside the range that the codes were trained on, so searches may "
        "miss them; {}",
        snapshot.has_originals() ? "compact the index with retrain" : "build the index again");
  }
  return added.count + (unsuited_weight - 1) * added.count * unsuited / sampled;
}

void tidy(Writer& writer) {
  try {
    with_public_errors([&] {
      const Snapshot& now = writer.current();
      // A frame and centroids that were trained on a handful of rows would slow the index for good.
      // While it is this small, rebuilding it costs little more than the update did.
      if (now.has_originals() && now.upkeep.trained_rows < frame_sample_rows &&
          now.rows() > 2 * now.upkeep.trained_rows) {
        rebuild(writer, now.settings.kind, now.upkeep.named_lists, {});
      } else {
        const bool stale = 4 * now.upkeep.changed_rows > now.upkeep.measured_rows;
        drop_waste(writer);
        if (!stale) return;
        measure_again(writer);
      }
      suggest_retraining(writer.current());
    });
  } catch (const Error& error) {
    constexpr std::array harmless = {ErrorCode::out_of_memory, ErrorCode::io,
                                     ErrorCode::corrupt_index};
    if (std::ranges::count(harmless, error.code()) == 0) throw;
    log(LogLevel::warning, "the update is done, but tidying up must wait for the next: {}",
        error.what());
  }
}

}  // namespace halfnn::engine
