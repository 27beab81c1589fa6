// Finds a row's place from its id.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "store/list_store.hpp"

namespace halfnn::engine {

/// A hash table with linear probing. Only `reserve` allocates, so that the other changes can follow
/// the last step of an update that may fail.
class Directory {
 public:
  /// Of every live row.
  explicit Directory(const ListStore& lists);

  /// Of the live rows that have one of these ids.
  Directory(const ListStore& lists, std::span<const std::int64_t> ids);

  std::optional<Place> find(std::int64_t id) const;

  void reserve(std::int64_t rows);
  void set(std::int64_t id, Place place) noexcept;
  void erase(std::int64_t id) noexcept;

 private:
  struct Slot {
    std::int64_t id = -1;
    Place place;
  };

  /// The slot that holds `id`, or the vacant one where it would go.
  std::int64_t slot_of(std::int64_t id) const;

  std::vector<Slot> slots_;
};

}  // namespace halfnn::engine
