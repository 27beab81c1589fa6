// The engine's hash table of ids.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "kernels/id_set.hpp"

namespace halfnn::engine {

/// A hash set of non-negative numbers, with linear probing, laid out so that a kernels::IdSet can
/// read it. It never grows, so a change cannot fail. To map ids to values, keep an array with one
/// value for each slot.
class IdSlots {
 public:
  /// Makes a table of at least this many slots. One slot must always stay vacant.
  explicit IdSlots(std::int64_t least_slots = 1)
      : words_(std::bit_ceil(static_cast<std::size_t>(least_slots)), kernels::IdSet::vacant) {}

  kernels::IdSet view() const { return {words_.data(), size(), true}; }
  std::int64_t size() const { return std::ssize(words_); }

  /// The slot that holds `id`, or else the vacant one where it would go.
  std::int64_t slot_of(std::int64_t id) const { return view().slot_of(id); }

  /// The id in a slot, or -1 if the slot is vacant.
  std::int64_t id_in(std::int64_t slot) const { return static_cast<std::int64_t>(words_[slot]); }

  /// Returns the id's slot.
  std::int64_t insert(std::int64_t id) noexcept {
    const std::int64_t slot = slot_of(id);
    words_[slot] = id;
    return slot;
  }

  /// Removes `id` if it is there, and calls `moved(from, to)` for each id that changes its slot.
  template <class Moved>
  void erase(std::int64_t id, const Moved& moved) noexcept {
    // Later ids in the probe sequence move back to close the gap, unless that would put one before
    // the slot that it hashes to.
    const std::int64_t mask = size() - 1;
    std::int64_t gap = slot_of(id);
    if (id_in(gap) < 0) return;
    for (std::int64_t slot = (gap + 1) & mask; id_in(slot) >= 0; slot = (slot + 1) & mask) {
      const std::int64_t home = kernels::home_slot(id_in(slot), size());
      if (((slot - home) & mask) < ((slot - gap) & mask)) continue;
      words_[gap] = words_[slot];
      moved(slot, gap);
      gap = slot;
    }
    words_[gap] = kernels::IdSet::vacant;
  }

 private:
  std::vector<std::uint64_t> words_;
};

}  // namespace halfnn::engine
