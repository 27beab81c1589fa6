// Builds the sets of ids that back ends test rows against.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/backend.hpp"

namespace halfnn::engine {

class IdTable {
 public:
  struct Uploaded {
    kernels::Buffer memory;
    kernels::IdSet set;
  };

  /// None is negative.
  static IdTable of_ids(std::span<const std::int64_t> ids);
  static IdTable of_mask(std::span<const std::uint8_t> mask);

  kernels::IdSet on_host() const { return {words_.data(), std::ssize(words_), hashed_}; }
  Uploaded upload(kernels::Backend& backend) const;

 private:
  friend class IdNumbers;

  /// For a hashed table: the slot that holds `id`, or the vacant one where it would go.
  std::size_t slot_of(std::int64_t id) const;

  std::vector<std::uint64_t> words_;
  bool hashed_ = false;
};

/// Gives each id of a table a small number of its own, by which an array can be indexed.
class IdNumbers {
 public:
  /// Borrows the table.
  explicit IdNumbers(const IdTable& table);

  std::int64_t of(std::int64_t id) const;
  std::int64_t limit() const;

 private:
  const IdTable& table_;
  std::vector<std::int64_t> ids_before_;  ///< Each word of a bitmap, and its end.
};

}  // namespace halfnn::engine
