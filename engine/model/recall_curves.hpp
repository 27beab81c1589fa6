// Measured recall against probes, and the probes that a wanted recall needs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace halfnn::engine {

/// Mean recall at one k, against the number of probes. Entry p - 1 of both arrays is for p probes,
/// up to the number of lists. In a rerank curve, p is the number of reranked codes instead.
struct RecallCurve {
  /// The means at a smaller k, on the same queries.
  struct Finer {
    std::int64_t k = 0;
    std::vector<float> means;
  };

  std::int64_t k = 0;
  std::vector<float> means;
  std::vector<float> errors;  ///< The standard error of each mean.
  /// The means at some values of k between the previous curve's and this one's, in ascending order.
  /// Recall can fall sharply at any k, as it does just past a group of near copies.
  std::vector<Finer> finer{};

  /// `ranks` holds `stride` values per query, of which the first k are used. They describe the
  /// query's true neighbours, nearest first: each is the position of that neighbour's list in the
  /// query's probing order.
  static RecallCurve measure(std::span<const std::int32_t> ranks, std::int64_t stride,
                             std::int64_t k, int lists);

  /// Fills in `finer` for the values of k above `previous_k`. `ranks` is as for `measure`, but each
  /// of its values stands for `step` neighbours.
  void measure_finer(std::span<const std::int32_t> ranks, std::int64_t stride, std::int64_t step,
                     std::int64_t previous_k);

  /// The fewest probes whose mean recall reaches `recall`, and whose standard error is small enough
  /// that the true recall is very unlikely to be more than 0.01 below it.
  int probes_for(double recall) const;
};

/// The most recall that `entry` of the curves can be trusted to give at a k between two of them.
/// It is nothing if k has a curve of its own, or if no finer means were measured around it.
std::optional<double> finer_limit(std::span<const RecallCurve> curves, std::int64_t k,
                                  std::int64_t entry);

/// The probes that `recall` needs at any k, interpolated or extrapolated from `curves`. The curves
/// are in ascending order of k, starting at 1. `list_rows` is the mean size of a list.
int probes_for(std::span<const RecallCurve> curves, std::int64_t k, double recall,
               double list_rows);

}  // namespace halfnn::engine
