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
    /// Gives a run's rows in that storage, once. It may still use the feed and `numbers_of`.
    std::function<OwnedMatrix(int run)> take;
  };
  using NumbersOf = std::function<std::span<const std::int64_t>(int run)>;

  /// The rows have `arrived`.
  explicit Feed(const kernels::Matrix& rows) : rows_(rows) {}

  /// Checks the shape, and borrows the source.
  explicit Feed(const RowSource& source);

  /// A source's rows have no data.
  const kernels::Matrix& shape() const { return rows_; }

  /// The most rows to ask for at once.
  std::int64_t most_rows() const;

  /// A source's rows stay valid until the next call.
  kernels::Matrix rows(std::int64_t first, std::int64_t count);

  /// In one pass: checks every value, chooses the storage as `choose_storage` does, and copies the
  /// rows with each run of numbers. For rows in memory, a run is asked for only when it is taken.
  Survey survey(std::optional<Element> named, int runs, const NumbersOf& numbers_of, int threads);

 private:
  kernels::Matrix rows_;
  const RowSource* source_ = nullptr;
  OwnedMatrix block_;
};

}  // namespace halfnn::engine
