// Measures the recall and speed of one batch of queries.
#pragma once

#include <cstddef>
#include <functional>
#include <memory_resource>
#include <vector>

#include "commands.hpp"
#include "datasets/truth.hpp"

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
  /// Both must outlive the trial.
  Trial(View queries, const datasets::Truth& truth);

  double recall_at(const Index& index, std::int64_t probes);

  /// The fewest probes that reach `recall`, or all lists.
  std::int64_t fewest_probes(const Index& index, double recall);

  Measurement measure(const Index& index, std::int64_t probes);

 private:
  struct Buffers {
    Buffers(View from, std::int64_t k, std::pmr::memory_resource* memory);
    void search(const Index& index, const SearchOptions& options);

    std::pmr::vector<std::byte> bytes;
    View queries;
    std::pmr::vector<std::int64_t> ids;
    std::pmr::vector<float> distances;
  };

  const datasets::Truth& truth_;
  Buffers pinned_;
  Buffers pageable_;
};

}  // namespace halfnn::cli
