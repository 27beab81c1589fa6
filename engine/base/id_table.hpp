// Builds the sets of ids that back ends test rows against.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/id_slots.hpp"
#include "kernels/memory.hpp"

namespace halfnn::engine {

/// A set of ids, as a bitmap or as a hash table, whichever is smaller.
class IdTable {
 public:
  struct Uploaded {
    kernels::Buffer memory;
    kernels::IdSet set;
  };

  /// No id may be negative.
  static IdTable of_ids(std::span<const std::int64_t> ids);
  static IdTable of_mask(std::span<const std::uint8_t> mask);

  kernels::IdSet on_host() const {
    return slots_ ? slots_->view() : kernels::IdSet{bits_.data(), std::ssize(bits_)};
  }
  Uploaded upload(kernels::Memory& memory) const;

 private:
  std::vector<std::uint64_t> bits_;
  std::optional<IdSlots> slots_;  ///< The hash table. If it is set, `bits_` is empty.
};

/// Gives each id of a table a small number of its own, by which an array can be indexed.
class IdNumbers {
 public:
  /// The table must outlive this object.
  explicit IdNumbers(const IdTable& table);

  /// The table must hold `id`.
  std::int64_t of(std::int64_t id) const;

  /// An upper bound: every number that `of` returns is less than this.
  std::int64_t limit() const { return set_.hashed ? set_.size : ids_before_.back(); }

 private:
  kernels::IdSet set_;
  /// For each word of a bitmap, the number of ids in the words before it. A last entry holds the
  /// total.
  std::vector<std::int64_t> ids_before_;
};

}  // namespace halfnn::engine
