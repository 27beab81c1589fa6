// Passes over the rows of a build or an update, as blocks in the back end's memory.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "centroids.hpp"
#include "device.hpp"
#include "feed.hpp"
#include "list_store.hpp"
#include "staging.hpp"

namespace halfnn::engine {

class Blocks {
 public:
  Blocks(const Compute& compute, Feed rows, kernels::Element storage, std::int64_t block_bytes);

  std::int64_t rows() const { return feed_.shape().count; }
  kernels::Element storage() const { return converted_.matrix().element; }

  /// Calls `use(block, first_row)` for each block in turn, while the next is uploaded. Rows that
  /// make no more than two blocks are uploaded only once, however many passes there are.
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
  std::vector<Slot> slots_;
};

/// The first pass: gives each row's list, so that every list can be given room before it is filled.
/// Under ip it also extends the centroids' reaches to the rows.
std::vector<std::int32_t> label_rows(kernels::Backend& backend, Blocks& blocks,
                                     Centroids& centroids, const Progress& progress);

std::vector<std::int32_t> count_labels(std::span<const std::int32_t> labels, int lists);

/// Adds rows in the memory of `backend`, or their codes, to lists that lie anywhere.
void append_block(kernels::Backend& backend, ListStore& lists, kernels::Rows rows,
                  std::span<const std::int32_t> labels, std::span<const std::int64_t> ids);

/// The second pass. With no ids, each row's is its number.
void append_rows(kernels::Backend& backend, std::span<ListStore* const> stores, Blocks& blocks,
                 std::span<const std::int32_t> labels, std::span<const std::int64_t> ids,
                 const Progress& progress);

}  // namespace halfnn::engine
