// Where the results of a search go.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "frontend/query/batch.hpp"

namespace halfnn::cli {

class Results {
 public:
  virtual ~Results() = default;

  /// Batches come in order.
  virtual void add(const Batch& batch) = 0;

  /// Until this returns, an earlier file of the same name is untouched.
  virtual void finish(Json& summary) = 0;
};

/// A file, or with no `output`, tab-separated text on stdout or arrays in the JSON summary.
/// `k` is as for a Batch.
std::unique_ptr<Results> open_results(const std::string& output, const Common& common,
                                      std::int64_t queries, std::int64_t k, Metric metric);

}  // namespace halfnn::cli
