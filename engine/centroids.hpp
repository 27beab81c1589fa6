// Packs float centroids into the half2 table that queries are scored against.
#pragma once

#include <cstdint>
#include <vector>

#include "frame.hpp"

namespace halfnn::engine {

/// The two updates write to the same memory, and are only for the build.
class Centroids {
 public:
  /// None, for an index of one list.
  Centroids() = default;

  /// `values` holds each centroid in the frame, which must outlive this.
  Centroids(kernels::Backend& backend, const Frame& frame, std::vector<float> values);

  /// Replaces the values by as many others.
  void update(kernels::Backend& backend, std::vector<float> values);

  /// Readies the table for inner-product queries, given the squared distance from each centroid to
  /// its farthest row.
  void set_reaches(kernels::Backend& backend, std::vector<float> reaches);

  const std::vector<float>& values() const { return values_; }
  const std::vector<float>& reaches() const { return reaches_; }
  const kernels::CentroidTable& table() const { return table_; }
  std::int64_t memory_bytes() const { return pairs_bytes() + sizeof(float) * table_.pitch(); }

 private:
  std::int64_t pairs_bytes() const;

  std::vector<float> values_;
  std::vector<float> reaches_;
  kernels::Buffer memory_;
  kernels::CentroidTable table_;
};

}  // namespace halfnn::engine
