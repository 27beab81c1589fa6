// The rows of a build or an update: in memory, or read from a source a block at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "base/input.hpp"

namespace halfnn::engine {

class Feed {
 public:
  struct Survey {
    kernels::Element storage;
    /// Returns the rows of one run, converted to `storage`. Each run may be taken only once, and
    /// the feed and `numbers_of` must still be alive.
    std::function<OwnedMatrix(int run)> take;
  };
  using NumbersOf = std::function<std::span<const std::int64_t>(int run)>;

  /// Borrows rows that are in memory. The matrix must have come from `arrived`.
  explicit Feed(const kernels::Matrix& rows) : rows_(rows) {}

  /// Checks the shape, and borrows the source.
  explicit Feed(const RowSource& source);

  /// The type, number and dimension of the rows. For a RowSource, its `data` is null.
  const kernels::Matrix& shape() const { return rows_; }

  /// The most rows to ask for at once.
  std::int64_t most_rows() const;

  /// Returns `count` rows from `first` on. Rows from a RowSource are valid only until the next
  /// call.
  kernels::Matrix rows(std::int64_t first, std::int64_t count);

  /// Makes one pass that checks every value, chooses the storage that the options leave open, and
  /// copies out `runs` samples, whose row numbers `numbers_of` gives. For rows in memory,
  /// `numbers_of` is called for a run only when that run is taken.
  Survey survey(const BuildOptions& options, int runs, const NumbersOf& numbers_of, int threads);

 private:
  kernels::Matrix rows_;
  const RowSource* source_ = nullptr;
  OwnedMatrix block_;
};

}  // namespace halfnn::engine
