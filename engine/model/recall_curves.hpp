// Measured recall against probes, and the probes that a wanted recall needs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace halfnn::engine {

/// Mean recall at one k, against the number of probes. Entry p - 1 of both arrays is for p probes,
/// up to the number of lists. In a rerank curve, p is the number of reranked codes instead.
struct RecallCurve {
  std::int64_t k = 0;
  std::vector<float> means;
  std::vector<float> errors;  ///< The standard error of each mean.

  /// `ranks` holds `stride` values per query, of which the first k are used. They describe the
  /// query's true neighbours, nearest first: each is the position of that neighbour's list in the
  /// query's probing order.
  static RecallCurve measure(std::span<const std::int32_t> ranks, std::int64_t stride,
                             std::int64_t k, int lists);

  /// The fewest probes whose mean recall reaches `recall`, and whose standard error is small enough
  /// that the true recall is very unlikely to be more than 0.01 below it.
  int probes_for(double recall) const;
};

/// The probes that `recall` needs at any k, interpolated or extrapolated from `curves`. The curves
/// are in ascending order of k, starting at 1. `list_rows` is the mean size of a list.
int probes_for(std::span<const RecallCurve> curves, std::int64_t k, double recall,
               double list_rows);

}  // namespace halfnn::engine
