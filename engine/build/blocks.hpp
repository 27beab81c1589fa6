// Passes over the rows of a build or an update, as blocks in the back end's memory.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/device.hpp"
#include "base/staging.hpp"
#include "build/feed.hpp"
#include "model/centroids.hpp"
#include "store/list_store.hpp"

namespace halfnn::engine {

class Blocks {
 public:
  Blocks(const Compute& compute, Feed rows, kernels::Element storage, std::int64_t block_bytes);

  std::int64_t rows() const { return feed_.shape().count; }
  kernels::Element storage() const { return converted_.matrix().element; }

  /// Calls `use(block, first_row)` for each block in turn, while the next is uploaded. Rows that
  /// make no more than two blocks are uploaded only once, however many passes there are. Those
  /// that the back end can read where they lie are not copied.
  void for_each(const Progress& progress, std::string_view stage,
                const std::function<void(kernels::Rows, std::int64_t)>& use);

 private:
  struct Slot {
    Staging staging;
    std::int64_t first = -1;
  };

  kernels::Rows staged(std::int64_t first);

  Feed feed_;
  int threads_;
  std::int64_t block_rows_;
  OwnedMatrix converted_;
  kernels::Rows in_place_;
  std::vector<Slot> slots_;
};

/// Each row's list, and how many rows each list has.
struct Labels {
  std::vector<std::int32_t> of_rows;
  std::vector<std::int32_t> sizes;
};

/// The first pass: gives each row's list, so that every list can be given room before it is filled.
/// Under ip it also extends the centroids' reaches to the rows. `zeros` has one for each row.
Labels label_rows(kernels::Backend& backend, Blocks& blocks, Centroids& centroids,
                  std::vector<std::int32_t> zeros, const Progress& progress);

/// The second pass. With no ids, each row's is its number.
void append_rows(kernels::Backend& backend, std::span<ListStore* const> stores, Blocks& blocks,
                 std::span<const std::int32_t> labels, std::span<const std::int64_t> ids,
                 const Progress& progress);

}  // namespace halfnn::engine
