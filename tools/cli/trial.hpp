// Measures the recall and speed of one batch of queries.
#pragma once

#include <functional>
#include <vector>

#include "batch.hpp"
#include "recall.hpp"

namespace halfnn::cli {

/// The median time of `work`, which is repeated for about `budget` seconds and at least once.
double median_seconds(const std::function<void()>& work, double budget);

struct Measurement {
  std::int64_t probes = 0;
  double recall = 0;
  double pinned_seconds = 0;
  double pageable_seconds = 0;  ///< On a CPU, where the two are one, the same figure.
  SearchReport report;
};

/// The whole batch is one call of the public API, from host memory to host memory.
class Trial {
 public:
  /// `base` is as in TruthArguments.
  Trial(const datasets::Reader& queries, datasets::Truth truth, std::optional<int> base);

  double recall_at(const Index& index, std::int64_t probes);

  /// The fewest probes that reach `recall`, or all lists.
  std::int64_t fewest_probes(const Index& index, double recall);

  Measurement measure(const Index& index, std::int64_t probes);

 private:
  datasets::Truth truth_;
  std::optional<int> base_;
  std::optional<TruthScale> scale_;
  Batch pinned_;
  Batch pageable_;
};

}  // namespace halfnn::cli
