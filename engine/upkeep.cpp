#include "upkeep.hpp"

#include <algorithm>
#include <utility>

#include "build.hpp"
#include "calibrate.hpp"
#include "fail.hpp"
#include "log.hpp"

namespace halfnn::engine {
namespace {

using Writer = LiveIndex::Writer;

/// Fewer removed rows than this cost less to scan than to drop.
constexpr std::uint32_t fewest_to_drop = 32;
/// An index that has grown this many times over is worth training again.
constexpr std::int64_t outgrown = 8;

std::int32_t with_slack(std::int64_t rows) {
  return static_cast<std::int32_t>(std::min(rows + rows / 4 + 16, max_rows));
}

void relocate(Writer& writer, std::span<const Room> rooms, bool together,
              const Progress& progress = {}) {
  std::int64_t done = 0;
  for (const auto run : writer.current().lists.runs_of(rooms)) {
    Snapshot next = writer.current();
    next.lists.relocate(run, together);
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
  for (const std::int32_t i : lists.with_stragglers(leaving)) {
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

void rebuild(Writer& writer, Kind kind, std::int64_t lists, const Progress& progress) {
  const Snapshot& old = writer.current();
  const kernels::Lists& held = old.lists.view();
  OwnedMatrix rows(held.element, old.lists.rows(), held.dim);
  const std::vector<std::int64_t> ids = old.lists.read_ids();
  std::int64_t done = 0;
  old.lists.for_each_block(id_block_rows, [&](std::span<const Place> places) {
    old.lists.read_rows(places, rows.row(done));
    report(progress, "reading rows", done += std::ssize(places), old.lists.rows());
  });
  BuildOptions options{.metric = old.settings.metric,
                       .kind = kind,
                       .seed = old.settings.seed,
                       .progress = progress,
                       .ids = ids};
  if (lists != 0) options.lists = lists;
  if (old.upkeep.named_storage) options.storage = to_public(held.element);
  if (old.upkeep.tuning) options.tune_with = view_of(old.upkeep.tuning->matrix());
  Snapshot next = build(old.compute, view_of(rows.matrix()), options);
  next.settings.next_id = old.settings.next_id;
  next.upkeep.named_kind = old.upkeep.named_kind || lists != 0;
  writer.replace(std::move(next));
}

void suggest_retraining(const Snapshot& now) {
  const std::int64_t rows = now.lists.rows();
  const bool would_gain = now.settings.kind == Kind::exact
                              ? !now.upkeep.named_kind
                              : rows >= outgrown * now.upkeep.trained_rows;
  if (!would_gain || rows < fewest_rows_for_lists) return;
  log(LogLevel::info,
      "the index has grown to {} rows; compacting it with retrain would make searches quicker",
      rows);
}

void measure_again(Writer& writer) {
  Snapshot next = writer.current();
  const std::int64_t rows = next.lists.rows();
  next.measured = calibrate(next, next, calibration_queries);
  next.upkeep.measured_rows = rows;
  next.upkeep.changed_rows = 0;
  writer.commit(std::move(next), {});
}

}  // namespace

void make_room(Writer& writer, std::span<const std::int32_t> more) {
  const auto full = [&](int i) {
    const kernels::List& list = writer.current().lists.list(i);
    return more[i] > list.capacity - list.size;
  };
  move_out(writer, full, more);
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

void change_storage(Writer& writer, kernels::Element storage) {
  const ListStore& old = writer.current().lists;
  const kernels::Lists& held = old.view();
  if (storage == held.element) return;
  log(LogLevel::info, "the new rows need {} storage; widening the index from {}",
      name_of(to_public(storage)), name_of(to_public(held.element)));
  Snapshot next = writer.current();
  next.lists = ListStore(next.compute.backend, storage, old.frame(), old.sizes());
  const std::int64_t most = Staging::block_rows(storage, old.rows(), held.dim, build_block_bytes);
  OwnedMatrix rows(held.element, most, held.dim);
  old.for_each_block(most, [&](std::span<const Place> places) {
    old.read_rows(places, rows.row(0));
    std::vector<std::int32_t> labels(places.size());
    std::ranges::transform(places, labels.begin(), &Place::list);
    Blocks blocks(next.compute, rows.matrix().slice(0, std::ssize(places)), storage,
                  build_block_bytes);
    append_rows(next.lists, blocks, labels, old.read_ids(places), {});
  });
  writer.replace(std::move(next));
}

void retrain(Writer& writer, const CompactOptions& options) {
  const Snapshot& old = writer.current();
  if (options.lists) {
    require_list_count(*options.lists);
    return rebuild(writer, Kind::ivf_flat, *options.lists, options.progress);
  }
  rebuild(writer, old.upkeep.named_kind ? old.settings.kind : Kind::automatic,
          old.upkeep.named_lists, options.progress);
}

void tidy(Writer& writer) {
  try {
    with_public_errors([&] {
      const Snapshot& now = writer.current();
      // A frame and centroids from a handful of rows would slow the index for good, and while it
      // is this small a new start costs little more than the update did.
      if (now.upkeep.trained_rows < frame_sample_rows &&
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
    if (error.code() != ErrorCode::out_of_memory) throw;
    log(LogLevel::warning, "the update is done, but tidying up must wait for the next: {}",
        error.what());
  }
}

}  // namespace halfnn::engine
