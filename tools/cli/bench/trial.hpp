// Measures the recall and speed of one batch of queries.
#pragma once

#include <functional>
#include <vector>

#include "frontend/query/batch.hpp"
#include "frontend/query/recall.hpp"

namespace halfnn::cli {

/// The median time of `work`, which is repeated for about `budget` seconds and at least once.
double median_seconds(const std::function<void()>& work, double budget);

struct Timing {
  std::int64_t probes = 0;
  double recall = 0;
  double pinned_seconds = 0;
  double pageable_seconds = 0;  ///< Equals `pinned_seconds` on a CPU, which pins nothing.
  SearchReport report;
};

/// Times all the queries as one call of the public API, from host memory to host memory.
class Trial {
 public:
  /// `base` is the id that `truth` gives to the first row. `rerank` goes to every search.
  Trial(const datasets::Reader& queries, datasets::Truth truth, std::optional<int> base,
        std::optional<std::int64_t> rerank);

  /// The fewest probes that reach `recall`. If none do, an uncompressed index gives the number of
  /// its lists, and a compressed index gives nothing.
  std::optional<std::int64_t> fewest_probes(const Index& index, double recall);

  /// With no `probes`, measures the default search.
  Timing measure(const Index& index, std::optional<std::int64_t> probes);

 private:
  SearchOptions options_for(std::optional<std::int64_t> probes) const;
  double recall_at(const Index& index, std::optional<std::int64_t> probes);

  datasets::Truth truth_;
  std::optional<int> base_;
  std::optional<std::int64_t> rerank_;
  std::optional<TruthScale> scale_;
  Batch pinned_;
  Batch pageable_;
};

}  // namespace halfnn::cli
