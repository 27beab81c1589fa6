// Carries rows from the host to a back end, a block at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "kernels/backend.hpp"

namespace halfnn::engine {

/// Room for up to `capacity` u8 rows in a back end's memory.
class Staging {
 public:
  Staging(kernels::Backend& backend, std::int64_t capacity, int dim, std::string_view purpose)
      : backend_(backend),
        memory_(backend.allocate(capacity * kernels::padded_dim(dim), purpose)),
        rows_{memory_.get(), kernels::Element::u8, 0, dim} {}

  /// Rows per block, for blocks of about `bytes`. Counts the label, id and sort keys of a row too.
  static std::int64_t block_rows(std::int64_t rows, int dim, std::int64_t bytes) {
    return std::max<std::int64_t>(1, std::min(rows, bytes / (kernels::padded_dim(dim) + 32)));
  }

  /// Replaces the rows held.
  kernels::Rows upload(kernels::Matrix from) {
    rows_.count = from.count;
    backend_.upload(from, rows_);
    return rows_;
  }

  kernels::Rows rows() const { return rows_; }

 private:
  kernels::Backend& backend_;
  kernels::Buffer memory_;
  kernels::Rows rows_;
};

}  // namespace halfnn::engine
