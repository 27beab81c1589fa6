// Where the results of a search go.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "commands.hpp"

namespace halfnn::cli {

class Results {
 public:
  virtual ~Results() = default;

  /// k values for each query from `first` on. Calls come in order.
  virtual void add(std::int64_t first, std::span<const std::int64_t> ids,
                   std::span<const float> distances) = 0;

  /// Until this returns, an earlier file of the same name is untouched.
  virtual void finish(Json& summary) = 0;
};

/// A file, or with no `output`, tab-separated text on stdout or arrays in the JSON summary.
std::unique_ptr<Results> open_results(const std::string& output, const Common& common,
                                      std::int64_t queries, std::int64_t k, Metric metric);

}  // namespace halfnn::cli
