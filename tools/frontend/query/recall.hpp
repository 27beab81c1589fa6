// Measures recall against truth as its producers write it, without penalising ties.
#pragma once

#include <cstdint>
#include <optional>

#include "frontend/query/batch.hpp"

namespace halfnn::cli {

/// How a file's ids and distances relate to halfnn's. Files do not say, so it is inferred by
/// comparing the ground truth with results.
struct TruthScale {
  /// Takes a file's distance, and the number of bits in a vector of bytes.
  using Conversion = double (*)(double, double);

  int base = 0;
  Conversion to_ours = nullptr;  ///< Null if the distances are missing, or match in no known way.
  double bits = 0;

  /// `batch` holds results for the queries of `truth`. Logs anything unusual.
  static TruthScale find(const datasets::Truth& truth, const Batch& batch, std::optional<int> base);

  /// Rewrites `truth` in halfnn's terms.
  void apply(datasets::Truth& truth) const;
};

/// Counts a result as found if it is a true neighbour, or ties with the last of them. Distances to
/// decoded rows say nothing of ties, so then only the ids count.
class Recall {
 public:
  /// `batch` holds what `index` found with `options`. If the truth has no distances, queries that
  /// missed a neighbour are searched again, deeper, to see whether it was only a tie.
  /// `Target` is Index or Searchable.
  template <class Target>
  void add(const datasets::Truth& truth, const Batch& batch, const Target& index,
           const SearchOptions& options);

  /// The recall so far, which is 1 if there was nothing to find.
  double value() const;

 private:
  std::int64_t found_ = 0;
  std::int64_t wanted_ = 0;
};

}  // namespace halfnn::cli
