#include "store/directory.hpp"

#include <bit>
#include <utility>

#include "base/id_table.hpp"

namespace halfnn::engine {

Directory::Directory(const ListStore& lists) {
  reserve(lists.rows());
  lists.for_each_block(id_block_rows, [&](std::span<const Place> places) {
    const std::vector<std::int64_t> ids = lists.read_ids(places);
    for (std::size_t i = 0; i < ids.size(); ++i) set(ids[i], places[i]);
  });
}

Directory::Directory(const ListStore& lists, std::span<const std::int64_t> ids)
    : Directory(lists.filtered(IdTable::of_ids(ids).upload(lists.backend()).set)) {}

std::int64_t Directory::slot_of(std::int64_t id) const {
  std::int64_t slot = kernels::home_slot(id, std::ssize(slots_));
  while (slots_[slot].id >= 0 && slots_[slot].id != id) {
    slot = (slot + 1) & (std::ssize(slots_) - 1);
  }
  return slot;
}

std::optional<Place> Directory::find(std::int64_t id) const {
  const Slot& slot = slots_[slot_of(id)];
  return slot.id < 0 ? std::nullopt : std::optional(slot.place);
}

void Directory::reserve(std::int64_t rows) {
  const std::size_t needed = std::bit_ceil(static_cast<std::size_t>(rows + rows / 2 + 1));
  if (needed <= slots_.size()) return;
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(needed))) {
    if (slot.id >= 0) set(slot.id, slot.place);
  }
}

void Directory::set(std::int64_t id, Place place) noexcept { slots_[slot_of(id)] = {id, place}; }

void Directory::erase(std::int64_t id) noexcept {
  // Later entries of the run close the gap, unless that would put one before its home.
  const std::int64_t mask = std::ssize(slots_) - 1;
  std::int64_t gap = slot_of(id);
  if (slots_[gap].id < 0) return;
  for (std::int64_t slot = (gap + 1) & mask; slots_[slot].id >= 0; slot = (slot + 1) & mask) {
    const std::int64_t home = kernels::home_slot(slots_[slot].id, mask + 1);
    if (((slot - home) & mask) < ((slot - gap) & mask)) continue;
    slots_[gap] = slots_[slot];
    gap = slot;
  }
  slots_[gap].id = -1;
}

}  // namespace halfnn::engine
