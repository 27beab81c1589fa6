#include "store/directory.hpp"

#include <numeric>
#include <utility>

#include "base/id_table.hpp"

namespace halfnn::engine {

Directory::Directory(const ListStore& lists, int first_list) {
  const std::vector<std::int32_t> sizes = lists.sizes();
  reserve(std::accumulate(sizes.begin() + first_list, sizes.end(), std::int64_t{0}));
  const auto add = [&](std::span<const Place> places) {
    const std::vector<std::int64_t> ids = lists.read_ids(places);
    for (std::size_t i = 0; i < ids.size(); ++i) set(ids[i], places[i]);
  };
  lists.for_each_block(id_block_rows, add, first_list);
}

Directory::Directory(const ListStore& lists, std::span<const std::int64_t> ids)
    : Directory(lists.filtered(IdTable::of_ids(ids).upload(lists.backend().memory()).set)) {}

std::optional<Place> Directory::find(std::int64_t id) const {
  const std::int64_t slot = ids_.slot_of(id);
  return ids_.id_in(slot) < 0 ? std::nullopt : std::optional(places_[slot]);
}

void Directory::reserve(std::int64_t rows) {
  const std::int64_t needed = rows + rows / 2 + 1;
  if (needed <= ids_.size()) return;
  IdSlots ids(needed);
  std::vector<Place> places(ids.size());
  for (std::int64_t slot = 0; slot < ids_.size(); ++slot) {
    if (ids_.id_in(slot) >= 0) places[ids.insert(ids_.id_in(slot))] = places_[slot];
  }
  ids_ = std::move(ids);
  places_ = std::move(places);
}

void Directory::set(std::int64_t id, Place place) noexcept { places_[ids_.insert(id)] = place; }

void Directory::erase(std::int64_t id) noexcept {
  ids_.erase(id, [&](std::int64_t from, std::int64_t to) { places_[to] = places_[from]; });
}

}  // namespace halfnn::engine
