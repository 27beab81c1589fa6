// What an index should hold after its updates, kept the plain way.
#pragma once

#include <map>

#include "oracle.hpp"

namespace halfnn::testing {

using Ids = std::vector<std::int64_t>;

/// `count` ids from `first` on.
Ids counted(std::int64_t first, std::int64_t count, std::int64_t step = 1);

class Model {
 public:
  explicit Model(std::int64_t dim, Metric metric = Metric::euclidean)
      : dim_(dim), metric_(metric) {}

  void put(const Floats& rows, const Ids& ids);

  /// Returns how many were held.
  std::int64_t remove(const Ids& ids);

  /// Without the rows that have other ids.
  Model only(const Ids& allowed) const;

  Ids ids() const;      ///< Ascending.
  Floats rows() const;  ///< In that order.

  /// Whether `found` is the nearest rows, among `candidates` if there are any.
  ::testing::AssertionResult finds(Neighbors found, const Floats& queries,
                                   const Candidates& candidates = {}) const;

  /// Whether the index has just these rows, as its ids, fetches and exact searches show.
  ::testing::AssertionResult is(const Index& index, const Floats& queries) const;

  double recall_of(const Neighbors& found, const Floats& queries) const;

 private:
  std::int64_t dim_;
  Metric metric_;
  std::map<std::int64_t, std::vector<float>> rows_;
};

}  // namespace halfnn::testing
