#include "update/upkeep.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "build/build.hpp"
#include "recall/calibrate.hpp"
#include "recall/ground_truth.hpp"
#include "update/rewriting.hpp"

namespace halfnn::engine {
namespace {

using Writer = LiveIndex::Writer;

/// Fewer removed rows than this cost less to scan than to drop.
constexpr std::uint32_t fewest_to_drop = 32;
/// An index that has grown this many times over is worth training again.
constexpr std::int64_t outgrown = 8;

void relocate(Writer& writer, std::span<const Room> rooms, bool together,
              const Progress& progress = {}) {
  std::int64_t done = 0;
  const auto runs = writer.current().lists.runs_of(rooms);
  for (const auto run : runs) {
    Snapshot next = writer.current();
    // Thousands of blocks are slow to allocate, and off the device even a few are.
    for (ListStore* store : next.stores())
      store->relocate(run, together || runs.size() > 1 || !store->on_device());
    std::vector<Place> shifted;
    for (const Room room : run) {
      if (!writer.keeps_places() || writer.current().lists.list(room.list).removed == 0) continue;
      for (int at = 0; at < next.lists.list(room.list).size; ++at) {
        shifted.push_back({room.list, at});
      }
    }
    const std::vector<std::int64_t> ids = next.lists.read_ids(shifted);
    writer.commit(std::move(next), {ids, shifted});
    report(progress, "compacting", done += std::ssize(run), std::ssize(rooms));
  }
}

/// Gives each list that is `leaving` memory of its own, with room for `more` rows and some to
/// spare.
void move_out(Writer& writer, const std::function<bool(int)>& leaving,
              std::span<const std::int32_t> more = {}) {
  const ListStore& lists = writer.current().lists;
  std::vector<Room> rooms;
  std::vector<std::int32_t> moving = lists.with_stragglers(leaving);
  if (const auto& codes = writer.current().codes) {
    moving = codes->with_stragglers([&](int i) { return std::ranges::binary_search(moving, i); });
  }
  for (const std::int32_t i : moving) {
    const std::int64_t live = std::int64_t{lists.list(i).size} - lists.list(i).removed;
    rooms.push_back({i, with_slack(live + (more.empty() ? 0 : more[i]))});
  }
  relocate(writer, rooms, false);
}

void drop_waste(Writer& writer) {
  move_out(writer, [&](int i) {
    const kernels::List& list = writer.current().lists.list(i);
    return list.removed >= fewest_to_drop && 3 * std::int64_t{list.removed} > list.size;
  });
}

void suggest_retraining(const Snapshot& now) {
  const std::int64_t rows = now.lists.rows();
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
  const std::int64_t rows = next.lists.rows();
  next.measured = calibrate(next, next, calibration_queries);
  next.rerank_curves = measure_rerank_curves(next, next);
  next.upkeep.measured_rows = rows;
  next.upkeep.changed_rows = 0;
  writer.commit(std::move(next), {});
}

}  // namespace

void make_room(Writer& writer, std::span<const std::int32_t> more) {
  const Snapshot& now = writer.current();
  const std::vector<std::int32_t> spare = now.lists.spare_rooms();
  const std::vector<std::int32_t> for_codes = now.codes ? now.codes->spare_rooms() : spare;
  const auto full = [&](int i) { return more[i] > std::min(spare[i], for_codes[i]); };
  move_out(writer, full, more);
}

std::int64_t weight_of(const Snapshot& snapshot, const kernels::Matrix& added) {
  constexpr std::int64_t most_sampled = 64;
  // Recall is then measured again before such rows are a hundredth of all.
  constexpr std::int64_t unsuited_weight = 32;
  if (snapshot.coded() == nullptr || snapshot.upkeep.trained_rows == 0) return added.count;
  Random random(snapshot.settings.seed + snapshot.upkeep.changed_rows);
  const std::int64_t sampled = std::min(added.count, most_sampled);
  const OwnedMatrix sample =
      gather(added, sample_numbers(added.count, sampled, random), added.element, 1);
  std::int64_t unsuited = 0;
  for (std::int64_t i = 0; i < sampled; ++i) {
    unsuited += snapshot.coded()->layout().codec->suits(sample.matrix(), i) ? 0 : 1;
  }
  // A few rows of any data are outliers, and a small index soon trains itself again.
  const bool lasting =
      !snapshot.has_originals() || snapshot.upkeep.trained_rows >= frame_sample_rows;
  if (lasting && 4 * unsuited > sampled && snapshot.residence->should_warn_of(Doubt::drift)) {
    log(LogLevel::warning,
        "rows are being added outside the range that the codes were trained on, so searches may "
        "miss them; {}",
        snapshot.has_originals() ? "compact the index with retrain" : "build the index again");
  }
  return added.count + (unsuited_weight - 1) * added.count * unsuited / sampled;
}

void pack(Writer& writer, const Progress& progress) {
  const ListStore& lists = writer.current().lists;
  const std::vector<std::int32_t> sizes = lists.sizes();
  std::vector<Room> rooms;
  bool packed = true;
  for (int i = 0; i < lists.view().count; ++i) {
    rooms.push_back({i, sizes[i]});
    packed = packed && lists.list(i).capacity == sizes[i];
  }
  if (!packed) relocate(writer, rooms, true, progress);
}

void tidy(Writer& writer) {
  try {
    with_public_errors([&] {
      const Snapshot& now = writer.current();
      // A frame and centroids from a handful of rows would slow the index for good, and while it
      // is this small a new start costs little more than the update did.
      if (now.has_originals() && now.upkeep.trained_rows < frame_sample_rows &&
          now.lists.rows() > 2 * now.upkeep.trained_rows) {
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
