// Finds a row's place from its id.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/id_slots.hpp"
#include "store/list_store.hpp"

namespace halfnn::engine {

/// Only `reserve` allocates, so that the other changes can follow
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
  IdSlots ids_;
  std::vector<Place> places_ = std::vector<Place>(1);  ///< Each slot of `ids_` has one.
};

}  // namespace halfnn::engine
