// Finds a row's place from its id.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/id_slots.hpp"
#include "store/list_store.hpp"

namespace halfnn::engine {

/// Maps ids to places. Only `reserve` allocates, so `set` and `erase` cannot fail and are safe to
/// call after an update has passed the point where it can be abandoned.
class Directory {
 public:
  /// Maps the id of every live row in the lists from `first_list` on.
  explicit Directory(const ListStore& lists, int first_list = 0);

  /// Maps only the live rows that have one of these ids.
  Directory(const ListStore& lists, std::span<const std::int64_t> ids);

  std::optional<Place> find(std::int64_t id) const;

  void reserve(std::int64_t rows);
  void set(std::int64_t id, Place place) noexcept;
  void erase(std::int64_t id) noexcept;

 private:
  IdSlots ids_;
  std::vector<Place> places_ = std::vector<Place>(1);  ///< One place for each slot of `ids_`.
};

}  // namespace halfnn::engine
