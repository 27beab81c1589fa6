// Passes over the rows of a build, as blocks in the back end's memory.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "device.hpp"
#include "input.hpp"
#include "staging.hpp"

namespace halfnn::engine {

class Blocks {
 public:
  Blocks(const Compute& compute, const kernels::Matrix& rows, kernels::Element storage,
         std::int64_t block_bytes);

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

  kernels::Matrix rows_;
  int threads_;
  std::int64_t block_rows_;
  OwnedMatrix converted_;
  std::vector<Slot> slots_;
};

}  // namespace halfnn::engine
