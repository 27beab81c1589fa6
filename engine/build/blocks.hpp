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

  /// Calls `use(block, first_row)` for each block in turn, while the next is uploaded. If the rows
  /// fit in two blocks, they are uploaded only once, however many passes there are. Rows that the
  /// back end can read in place are not copied at all.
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
  std::vector<std::int32_t> sizes;      ///< The sizes of any second lists follow the others.
  std::vector<std::int32_t> seconds{};  ///< The number of each row's second list, if it has one.
};

/// The first pass over the rows. It finds each row's lists, so that every list can be given room
/// before it is filled. Under ip it also extends the centroids' reaches to cover the rows.
/// `scanned` is the layout of the lists that searches scan. `zeros` holds a zero for each row, and
/// becomes the array of labels.
Labels label_rows(kernels::Backend& backend, Blocks& blocks, Centroids& centroids,
                  const Layout& scanned, std::vector<std::int32_t> zeros, const Progress& progress);

/// The second pass over the rows, which appends each to its lists in every store. If `ids` is
/// empty, a row's id is its number.
void append_rows(kernels::Backend& backend, std::span<ListStore* const> stores, Blocks& blocks,
                 const Labels& labels, std::span<const std::int64_t> ids, const Progress& progress);

}  // namespace halfnn::engine
