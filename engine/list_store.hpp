// Owns the lists of an index in a back end's memory.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "frame.hpp"

namespace halfnn::engine {

/// Searches reach the lists only through a table of addresses and sizes. An append writes past
/// those sizes and then makes a new table, so a copy of the store taken before it goes on seeing
/// the old lists, and keeps their memory alive.
class ListStore {
 public:
  /// Empty lists with room for `capacities` rows.
  ListStore(std::shared_ptr<kernels::Backend> backend, kernels::Element element, Frame frame,
            std::span<const std::int32_t> capacities);

  /// Adds each row to the list that its label names, which must have room.
  void append(kernels::Rows rows, std::span<const std::int32_t> labels,
              std::span<const std::int64_t> ids);

  const kernels::Lists& view() const { return view_; }
  const Frame& frame() const { return frame_; }
  std::vector<std::int32_t> sizes() const;
  std::int64_t memory_bytes() const { return memory_bytes_; }

  /// The fewest rows that `lists` different lists can hold together.
  std::int64_t fewest_rows_in(int lists) const { return smallest_totals_[lists - 1]; }

  /// Copy part of one list to the host: as many entries as `to` holds. Rows lose their padding.
  void read_rows(int list, std::int64_t first, std::span<std::byte> to) const;
  void read_ids(int list, std::int64_t first, std::span<std::int64_t> to) const;

 private:
  void publish();

  std::shared_ptr<kernels::Backend> backend_;
  Frame frame_;
  std::vector<kernels::Buffer> arrays_;
  kernels::Buffer table_;
  std::vector<kernels::List> lists_;
  std::vector<std::int64_t> smallest_totals_;
  kernels::Lists view_;
  std::int64_t memory_bytes_ = 0;
};

}  // namespace halfnn::engine
