// Estimates recall from a sample of queries, and judges it against what was asked.
#pragma once

#include <cstdint>

namespace halfnn::engine {

/// A search may fall this far short of the recall that was asked for.
inline constexpr double recall_tolerance = 0.01;

enum class Verdict : std::uint8_t { reached, unclear, missed };

struct Estimate {
  double mean = 1;
  double error = 0;  ///< The standard error of the mean.
  std::int64_t queries = 0;

  /// Says whether the recall reaches `goal`. If the sample is `complete`, so that no more queries
  /// can be had, the verdict is never `unclear`.
  Verdict judged_by(double goal, bool complete) const;

  /// Whether an effort that gave this estimate may be chosen for `goal`. That takes more than
  /// `reached` does, because the effort is picked from several that were tried on one sample.
  bool assures(double goal) const;
};

/// Adds up how many of their true hits some queries found.
class Tally {
 public:
  void add(std::int64_t found, std::int64_t wanted);

  /// The lower of the share of all the true hits that were found, and the mean of each query's
  /// share. They differ only if the queries have unequal numbers of true hits, as in range search.
  Estimate estimate() const;

 private:
  /// The sums that give a weighted mean of the queries' shares, and its error.
  struct Sums {
    double weights = 0;
    double found = 0;
    double squared_weights = 0;
    double weighted_found = 0;
    double squared_found = 0;

    void add(double share, double weight);
    Estimate estimate(std::int64_t queries) const;
  };

  Sums by_query_;
  Sums by_hit_;
  std::int64_t queries_ = 0;
};

}  // namespace halfnn::engine
