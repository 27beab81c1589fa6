// Measured recall against probes, and the probes that a wanted recall needs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace halfnn::engine {

/// Entry p - 1 of both arrays is for p probes, up to the number of lists.
struct RecallCurve {
  std::int64_t k = 0;
  std::vector<float> means;
  std::vector<float> errors;  ///< The standard error of each mean.

  /// `ranks` holds `stride` values per query: for each true neighbour, nearest first, the place of
  /// its list in the query's probing order. The first k of each query count.
  static RecallCurve measure(std::span<const std::int32_t> ranks, std::int64_t stride,
                             std::int64_t k, int lists);

  /// The fewest probes whose mean reaches `recall`, and is surely no more than 0.01 under it.
  int probes_for(double recall) const;
};

/// `curves` ascend in k, from 1. `list_rows` is the mean size of a list.
int probes_for(std::span<const RecallCurve> curves, std::int64_t k, double recall,
               double list_rows);

}  // namespace halfnn::engine
