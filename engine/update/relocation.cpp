#include "update/relocation.hpp"

#include <algorithm>
#include <functional>

#include "base/log.hpp"

namespace halfnn::engine {
namespace {

using Writer = LiveIndex::Writer;

/// Fewer removed rows than this cost less to scan than to drop.
constexpr std::uint32_t fewest_to_drop = 32;

void relocate(Writer& writer, std::span<const Room> rooms, bool together,
              const Progress& progress = {}) {
  std::int64_t done = 0;
  const auto runs = writer.current().stores.primary().runs_of(rooms);
  for (const auto run : runs) {
    Snapshot next = writer.current();
    // The lists of a run share one block if there are several runs, because thousands of blocks are
    // slow to allocate. Off the device they always do, because there even a few are slow.
    for (ListStore* store : next.stores.all())
      store->relocate(run, together || runs.size() > 1 || !store->on_device());
    std::vector<Place> shifted;
    for (const Room room : run) {
      if (!writer.keeps_places() || writer.current().stores.primary().list(room.list).removed == 0)
        continue;
      for (int at = 0; at < next.stores.primary().list(room.list).size; ++at) {
        shifted.push_back({room.list, at});
      }
    }
    const std::vector<std::int64_t> ids = next.stores.primary().read_ids(shifted);
    writer.commit(std::move(next), {ids, shifted});
    report(progress, "compacting", done += std::ssize(run), std::ssize(rooms));
  }
}

/// Gives each list that is `leaving` memory of its own, with room for `more` rows and some to
/// spare.
void move_out(Writer& writer, const std::function<bool(int)>& leaving,
              std::span<const std::int32_t> more = {}) {
  const ListStore& lists = writer.current().stores.primary();
  std::vector<Room> rooms;
  std::vector<std::int32_t> moving = lists.with_stragglers(leaving);
  if (const Stores& stores = writer.current().stores; stores.originals && stores.codes) {
    moving =
        stores.codes->with_stragglers([&](int i) { return std::ranges::binary_search(moving, i); });
  }
  for (const std::int32_t i : moving) {
    const std::int64_t live = std::int64_t{lists.list(i).size} - lists.list(i).removed;
    rooms.push_back({i, with_slack(live + (more.empty() ? 0 : more[i]))});
  }
  relocate(writer, rooms, false);
}

}  // namespace

void make_room(Writer& writer, std::span<const std::int32_t> more) {
  std::vector<bool> full(more.size());
  for (const ListStore* store : writer.current().stores.all()) {
    const std::vector<std::int32_t> spare = store->spare_rooms();
    for (std::size_t i = 0; i < more.size(); ++i) full[i] = full[i] || more[i] > spare[i];
  }
  move_out(
      writer, [&](int i) -> bool { return full[i]; }, more);
}

void drop_waste(Writer& writer) {
  move_out(writer, [&](int i) {
    const kernels::List& list = writer.current().stores.primary().list(i);
    return list.removed >= fewest_to_drop && 3 * std::int64_t{list.removed} > list.size;
  });
}

void pack(Writer& writer, const Progress& progress) {
  const ListStore& lists = writer.current().stores.primary();
  const std::vector<std::int32_t> sizes = lists.sizes();
  std::vector<Room> rooms;
  bool packed = true;
  for (int i = 0; i < lists.view().count; ++i) {
    rooms.push_back({i, sizes[i]});
    packed = packed && lists.list(i).capacity == sizes[i];
  }
  if (!packed) relocate(writer, rooms, true, progress);
}

}  // namespace halfnn::engine
