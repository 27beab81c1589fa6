// Packs float centroids into the half2 table that queries are scored against.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/backend.hpp"

namespace halfnn::engine {

class Centroids {
 public:
  /// None, for an index of one list.
  Centroids() = default;

  /// `values` holds `dim` finite values per centroid.
  Centroids(kernels::Backend& backend, std::vector<float> values, int dim);

  /// Replaces the values by as many others, in the same memory. Only for training.
  void update(kernels::Backend& backend, std::vector<float> values);

  const std::vector<float>& values() const { return values_; }
  const kernels::CentroidTable& table() const { return table_; }
  std::int64_t memory_bytes() const { return pairs_bytes() + offsets_bytes(); }

 private:
  std::int64_t pairs_bytes() const;
  std::int64_t offsets_bytes() const;

  std::vector<float> values_;
  kernels::Buffer memory_;
  kernels::CentroidTable table_;
};

}  // namespace halfnn::engine
