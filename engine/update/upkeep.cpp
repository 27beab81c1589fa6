#include "update/upkeep.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "recall/calibrate.hpp"
#include "recall/rerank_curves.hpp"
#include "update/fitness.hpp"
#include "update/relocation.hpp"
#include "update/spot_check.hpp"

namespace halfnn::engine {
namespace {

using Writer = LiveIndex::Writer;

void hint_once(const Snapshot& now, std::string_view advice) {
  if (!now.resources->notices.first_of(Notice::outgrown)) return;
  log(LogLevel::info, "the index has grown to {} rows; {}", now.rows(), advice);
}

/// Does the training, if there is one and the index may do it now. Returns whether it did.
bool train_again(Writer& writer, const std::optional<Training>& training) {
  const Snapshot& now = writer.current();
  const std::shared_ptr<const Resources> resources = now.resources;
  if (!training || now.upkeep.revision < resources->next_training) return false;
  const bool is_tiny =
      now.upkeep.trained_rows < frame_sample_rows && now.rows() < 4 * frame_sample_rows;
  if (!is_tiny && !has_room_for_copies(now, 2)) {
    hint_once(
        now,
        "retraining would make searches quicker, but its memory has no room for a second copy");
    return false;
  }
  log(is_tiny ? LogLevel::debug : LogLevel::info,
      "training the index again on its {} rows, because {}", now.rows(), training->cause);
  // If the training fails, the next updates are spared the cost of failing again.
  if (!is_tiny) resources->next_training = now.upkeep.revision + now.rows() / 16;
  rebuild(writer, training->shape);
  return true;
}

void keep_fit(Writer& writer, Done done) {
  if (train_again(writer, training_for_growth(writer.current(), done.added))) return;
  drop_waste(writer);

  const Upkeep upkeep = writer.current().upkeep;
  const auto crossed = [&](std::int64_t step) {
    return upkeep.changed_rows / step != (upkeep.changed_rows - done.weight) / step;
  };
  // Growth alone brings neighbours nearer, so the curves err on the safe side and may serve longer.
  const bool only_grew = writer.current().rows() - upkeep.measured_rows == upkeep.changed_rows;
  const bool is_stale = (only_grew ? 1 : 4) * upkeep.changed_rows > upkeep.measured_rows;
  const bool at_a_quarter = crossed(upkeep.measured_rows / 4 + 1);
  if (!is_stale && !at_a_quarter && !crossed(rows_between_spot_checks(upkeep))) return;
  if ((is_stale || at_a_quarter) && train_again(writer, training_for_frame(writer.current())))
    return;
  Snapshot next = writer.current();
  if (is_stale || fails_spot_check(next)) next = measured_again(std::move(next));
  next.recall.sample.recent.clear();
  writer.commit(std::move(next), {});
  train_again(writer, training_for_drift(writer.current()));
}

}  // namespace

Snapshot measured_again(Snapshot snapshot, const Progress& progress) {
  snapshot.recall.by_probes = calibrate(snapshot, snapshot, calibration_queries, progress);
  snapshot.recall.by_depth = measure_rerank_curves(snapshot, snapshot);
  snapshot.upkeep.measured_rows = snapshot.rows();
  snapshot.upkeep.changed_rows = 0;
  // The factors that audits have found were for the old curves.
  snapshot.upkeep.revision += snapshot.rows();
  return snapshot;
}

std::int64_t weight_of(const Snapshot& snapshot, const kernels::Matrix& added) {
  // A row that does not suit the index counts as this many changes, so that recall is measured
  // again before such rows make up a hundredth of the index.
  constexpr std::int64_t unsuited_weight = 32;
  if (snapshot.upkeep.trained_rows == 0) return added.count;
  const Layout& layout = snapshot.stores.scanned().layout();
  // Bit codes are not trained, so for them only the frame can be unsuited.
  const Codec* codec = layout.bits() == nullptr ? layout.codec() : nullptr;
  Random random(snapshot.settings.seed + snapshot.upkeep.changed_rows);
  const std::int64_t sampled = std::min<std::int64_t>(added.count, codec != nullptr ? 64 : 16);
  const OwnedMatrix sample =
      gather(added, sample_numbers(added.count, sampled, random), added.element, 1);
  std::int64_t unsuited = 0;
  for (std::int64_t i = 0; i < sampled; ++i) {
    const bool suits = codec != nullptr ? codec->suits(sample.matrix(), i)
                                        : !layout.frame().is_far_out(sample.matrix(), i);
    unsuited += suits ? 0 : 1;
  }
  // The warning needs more than a quarter of the sample to be unsuited, since any data has a few
  // outliers. It is not given for a small index that will soon retrain itself.
  const bool lasting =
      !snapshot.has_originals() || snapshot.upkeep.trained_rows >= frame_sample_rows;
  if (codec != nullptr && lasting && 4 * unsuited > sampled &&
      snapshot.resources->notices.first_of(Notice::drift)) {
    log(LogLevel::warning,
        "rows are being added outside the range that the codes were trained on, so searches may "
        "miss them; {}",
        snapshot.has_originals() ? "compact the index with retrain" : "build the index again");
  }
  return added.count + (unsuited_weight - 1) * added.count * unsuited / sampled;
}

void tidy(Writer& writer, Done done) {
  try {
    with_public_errors([&] { keep_fit(writer, done); });
  } catch (const Error& error) {
    constexpr std::array harmless = {ErrorCode::out_of_memory, ErrorCode::io,
                                     ErrorCode::corrupt_index, ErrorCode::cancelled};
    if (std::ranges::count(harmless, error.code()) == 0) throw;
    log(error.code() == ErrorCode::cancelled ? LogLevel::info : LogLevel::warning,
        "the update is done, but tidying up must wait for the next: {}", error.what());
  }
  if (const Snapshot& now = writer.current(); has_outgrown_its_kind(now) && !now.upkeep.created) {
    hint_once(now, "compacting it with retrain would make searches quicker");
  }
}

}  // namespace halfnn::engine
