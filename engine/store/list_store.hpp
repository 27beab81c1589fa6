// Owns the lists of an index: its rows, or its codes.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "store/layout.hpp"
#include "store/placement.hpp"

namespace halfnn::engine {

class MappedSection;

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

/// What a list of this many rows is given when it moves.
constexpr std::int32_t with_slack(std::int64_t rows) {
  return static_cast<std::int32_t>(std::min(rows + rows / 4 + 16, max_rows));
}

/// Searches reach the lists only through a table of addresses and sizes. Each change writes where
/// no earlier table looks and then makes a new one, so a copy of the store taken before it goes on
/// seeing the old lists, and keeps their memory alive. Only the newest copy may be changed, and one
/// whose change has failed must be dropped.
class ListStore {
 public:
  /// Empty lists with room for `capacities` rows.
  ListStore(Placement placement, Layout layout, std::span<const std::int32_t> capacities);

  /// Full lists of these sizes, which lie one after another in an index file.
  ListStore(Placement placement, Layout layout, std::span<const std::int32_t> sizes,
            std::shared_ptr<const MappedSection> rows, const kernels::Buffer& ids);

  /// Adds each row or code, in the memory of `backend()`, to the list that its label names, which
  /// must have room.
  void append(kernels::Rows rows, std::span<const std::int32_t> labels, kernels::RowIds ids);

  /// The places are distinct and hold live rows. Returns what `backend()` must stamp to complete
  /// the removal. That spoils older copies unless this one takes their place, so nothing that can
  /// fail may follow it.
  [[nodiscard]] std::vector<kernels::TombstoneRun> remove(std::span<const Place> places);

  /// Moves each list's live rows, in order, to new memory: one block if `together`, else one each.
  void relocate(std::span<const Room> rooms, bool together);

  /// Splits `rooms` into runs that are each small enough for one block. A block is freed when its
  /// last list leaves, so moving a run at a time takes little memory besides the index.
  std::vector<std::span<const Room>> runs_of(std::span<const Room> rooms) const;

  /// The lists that are `leaving`, and all others of a block that they would leave over a quarter
  /// vacant. Ascending.
  std::vector<std::int32_t> with_stragglers(const std::function<bool(int)>& leaving) const;

  /// The live rows that `allowed` holds. The result cannot be changed or filtered from, and borrows
  /// this store's memory.
  ListStore filtered(kernels::IdSet allowed) const;

  /// A copy of the filtered rows, as one list.
  ListStore gathered() const;

  /// Calls `use` with the places of all live rows, list by list and at most `most` at a time.
  void for_each_block(std::int64_t most,
                      const std::function<void(std::span<const Place>)>& use) const;
  std::vector<std::int32_t> live_places(int list) const;

  /// Throws if the row lies in a damaged part of an index file. Every reader of rows must ask.
  void verify(Place place, std::int64_t count = 1) const;

  /// Copy to the host. Rows and codes lose their padding.
  void read_rows(std::span<const Place> places, std::byte* to) const;
  std::vector<std::int64_t> read_ids(std::span<const Place> places) const;
  std::vector<std::int64_t> read_ids() const;  ///< All of them, in the order of `for_each_block`.

  const kernels::Lists& view() const { return view_; }
  const kernels::List& list(int number) const { return lists_[number]; }
  const Layout& layout() const { return layout_; }
  const Frame& frame() const { return layout_.frame(); }
  const Placement& placement() const { return placement_; }
  kernels::Backend& backend() const { return *placement_.backend; }
  bool on_device() const { return !view_.bare; }
  bool is_mapped() const { return mapped_ != nullptr; }

  /// These three leave out removed rows, which `view` and `list` count.
  std::int64_t rows() const { return smallest_totals_.back(); }
  std::vector<std::int32_t> sizes() const;
  std::int64_t fewest_rows_in(int lists) const { return smallest_totals_[lists - 1]; }

  /// The rows that each list can take where it lies. A forked process shares a file's pages with
  /// its parent, so the room there is the parent's.
  std::vector<std::int32_t> spare_rooms() const;

  std::int64_t memory_bytes() const;

 private:
  struct Holding {
    kernels::Buffer block;
    std::int64_t block_rows = 0;
    kernels::Buffer tombstones;
    std::shared_ptr<std::int32_t[]> removed_places;  ///< The first `List::removed` are valid.
    pid_t maker = 0;
  };

  ListStore(const ListStore& like, std::vector<kernels::List> lists);

  void allocate(std::span<const Room> rooms);
  void publish();

  Placement placement_;
  Layout layout_;
  std::shared_ptr<const MappedSection> mapped_;
  std::vector<kernels::List> lists_;
  std::vector<Holding> holdings_;
  kernels::Buffer allowed_;
  kernels::Buffer table_;
  std::vector<std::int64_t> smallest_totals_;
  kernels::Lists view_;
};

/// The places that make a block of moderate size when their ids are read.
inline constexpr std::int64_t id_block_rows = 1 << 20;

}  // namespace halfnn::engine
