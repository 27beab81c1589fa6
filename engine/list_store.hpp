// Owns the lists of an index in a back end's memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "frame.hpp"

namespace halfnn::engine {

/// Where a row lies.
struct Place {
  std::int32_t list = 0;
  std::int32_t at = 0;
};

/// The capacity that a list is to have.
struct Room {
  std::int32_t list = 0;
  std::int32_t capacity = 0;
};

/// Searches reach the lists only through a table of addresses and sizes. Each change writes where
/// no earlier table looks and then makes a new one, so a copy of the store taken before it goes on
/// seeing the old lists, and keeps their memory alive. Only the newest copy may be changed, and one
/// whose change has failed must be dropped.
class ListStore {
 public:
  /// Empty lists with room for `capacities` rows.
  ListStore(std::shared_ptr<kernels::Backend> backend, kernels::Element element, Frame frame,
            std::span<const std::int32_t> capacities);

  /// Adds each row to the list that its label names, which must have room.
  void append(kernels::Rows rows, std::span<const std::int32_t> labels,
              std::span<const std::int64_t> ids);

  /// The places are distinct and hold live rows. Older copies are spoilt unless this one takes
  /// their place, so it must be the last step of an update that can fail.
  void remove(std::span<const Place> places);

  /// Moves each list's live rows, in order, to new memory: one block if `together`, else one each.
  void relocate(std::span<const Room> rooms, bool together);

  /// Splits `rooms` into runs that are each small enough for one block. A block is freed when its
  /// last list leaves, so moving a run at a time takes little memory besides the index.
  std::vector<std::span<const Room>> runs_of(std::span<const Room> rooms) const;

  /// The lists that are `leaving`, and all others of a block that they would leave over a quarter
  /// vacant. Ascending.
  std::vector<std::int32_t> with_stragglers(const std::function<bool(int)>& leaving) const;

  /// The live rows that `allowed` holds. The result cannot be changed or picked from, and borrows
  /// this store's memory.
  ListStore picked(kernels::IdSet allowed) const;

  /// A copy of the picked rows, as one list.
  ListStore gathered() const;

  /// Calls `use` with the places of all live rows, list by list and at most `most` at a time.
  void for_each_block(std::int64_t most,
                      const std::function<void(std::span<const Place>)>& use) const;
  std::vector<std::int32_t> live_places(int list) const;

  /// Copy to the host. Rows lose their padding.
  void read_rows(std::span<const Place> places, std::byte* to) const;
  std::vector<std::int64_t> read_ids(std::span<const Place> places) const;
  std::vector<std::int64_t> read_ids() const;  ///< All of them, in the order of `for_each_block`.

  const kernels::Lists& view() const { return view_; }
  const kernels::List& list(int number) const { return lists_[number]; }
  const Frame& frame() const { return frame_; }

  /// These three leave out removed rows, which `view` and `list` count.
  std::int64_t rows() const { return smallest_totals_.back(); }
  std::vector<std::int32_t> sizes() const;
  std::int64_t fewest_rows_in(int lists) const { return smallest_totals_[lists - 1]; }

  /// For one row, with its id and terms.
  std::int64_t entry_bytes() const;
  std::int64_t memory_bytes() const;

 private:
  struct Holding {
    kernels::Buffer block;
    std::int64_t block_rows = 0;
    kernels::Buffer stamps;
    std::shared_ptr<std::int32_t[]> removed_places;  ///< The first `List::removed` are valid.
  };

  ListStore(const ListStore& like, std::vector<kernels::List> lists);

  void allocate(std::span<const Room> rooms);
  void publish();

  std::shared_ptr<kernels::Backend> backend_;
  Frame frame_;
  std::vector<kernels::List> lists_;
  std::vector<Holding> holdings_;
  kernels::Buffer picks_;
  kernels::Buffer table_;
  std::vector<std::int64_t> smallest_totals_;
  kernels::Lists view_;
};

/// The places that make a block of moderate size when their ids are read.
inline constexpr std::int64_t id_block_rows = 1 << 20;

}  // namespace halfnn::engine
