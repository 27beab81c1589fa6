// The rows of a build or an update: in memory, or read from a source a block at a time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "input.hpp"

namespace halfnn::engine {

class Feed {
 public:
  struct Survey {
    kernels::Element storage;
    std::vector<OwnedMatrix> samples;  ///< In that storage.
  };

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
  /// rows with each run of numbers.
  Survey survey(std::optional<Element> named,
                std::span<const std::span<const std::int64_t>> numbers, int threads);

 private:
  kernels::Matrix rows_;
  const RowSource* source_ = nullptr;
  OwnedMatrix block_;
};

}  // namespace halfnn::engine
