// The ids that a filter allows.
#pragma once

#include <cstdint>

namespace halfnn::kernels {

/// Where an id's search starts in a table of `slots`, a power of two.
constexpr std::int64_t home_slot(std::int64_t id, std::int64_t slots) {
  std::uint64_t bits = static_cast<std::uint64_t>(id) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 32U)) * 0x9e3779b97f4a7c15U;
  return static_cast<std::int64_t>(bits >> 24U) & (slots - 1);
}

/// A set of ids that any back end can read. It has a bit for each id or, where ids are sparse, a
/// hash table with linear probing.
struct IdSet {
  static constexpr std::uint64_t vacant = ~std::uint64_t{0};

  const std::uint64_t* words = nullptr;
  std::int64_t size = 0;  ///< The number of words.
  bool hashed = false;

  /// The slot of a hash table that holds `id`, or else the vacant one where it would go.
  constexpr std::int64_t slot_of(std::int64_t id) const {
    std::int64_t slot = home_slot(id, size);
    while (words[slot] != vacant && words[slot] != static_cast<std::uint64_t>(id)) {
      slot = (slot + 1) & (size - 1);
    }
    return slot;
  }

  constexpr bool contains(std::int64_t id) const {
    if (hashed) return words[slot_of(id)] != vacant;
    return id / 64 < size && ((words[id / 64] >> (id % 64)) & 1U) != 0;
  }
};

}  // namespace halfnn::kernels
