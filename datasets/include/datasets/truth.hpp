// True neighbours, and the recall of results against them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "datasets/matrix_file.hpp"

namespace halfnn::datasets {

/// The k true neighbours of some queries. A negative id stands for none.
struct Truth {
  std::int64_t k = 0;
  std::vector<std::int64_t> ids;
  std::vector<float> distances;  ///< Empty if unknown.
};

/// A matrix of true neighbours, with `distances` beside it if the file has them.
class TruthFile {
 public:
  /// Checks that the file has `k` neighbours for each of `queries`. Distances will be squared or
  /// rooted to suit `metric`.
  TruthFile(const Location& location, std::int64_t queries, std::int64_t k,
            const std::string& metric);

  Truth read(std::int64_t first, std::int64_t count) const;

 private:
  MatrixFile ids_;
  std::optional<MatrixFile> distances_;
  std::int64_t k_;
  double power_ = 1;
};

/// Counts a result as found if it is a true neighbour, or ties with the last of them.
class Recall {
 public:
  /// The results are for the queries of `truth`, k each.
  void add(const Truth& truth, std::span<const std::int64_t> ids, std::span<const float> distances);

  /// 1 if there was nothing to find.
  double value() const;

 private:
  std::int64_t found_ = 0;
  std::int64_t wanted_ = 0;
};

}  // namespace halfnn::datasets
