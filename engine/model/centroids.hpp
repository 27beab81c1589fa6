// Packs float centroids into the half2 table that queries are scored against.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/frame.hpp"

namespace halfnn::engine {

using kernels::half_of;

/// The centroids of an index, on the host and in a back end. Copies share their memory.
class Centroids {
 public:
  /// Makes an empty set of centroids, which is what an index of one list has.
  Centroids() = default;

  /// The bytes that a table's packed half2 pairs take.
  static std::int64_t pairs_bytes(const kernels::CentroidTable& table);

  /// `values` holds the centroids one after another, already framed. `frame` must outlive this
  /// object.
  Centroids(kernels::Backend& backend, const Frame& frame, std::vector<float> values);

  /// Readies the table for inner-product queries, given the squared distance from each centroid to
  /// its farthest row.
  void set_reaches(kernels::Backend& backend, std::vector<float> reaches);

  /// A copy that ranks the lists of size 0 after all others, so that no probe is spent on them.
  Centroids with_empty_lists_last(kernels::Backend& backend,
                                  std::span<const std::int32_t> sizes) const;

  /// The centroids as padded rows of halves, rounded just as they are in the table.
  std::vector<kernels::Half> as_rows() const;

  /// Subtracts the centroid of `list` from a framed vector, which leaves its residual.
  void subtract(std::int64_t list, std::span<float> vector) const;

  const std::vector<float>& values() const { return *values_; }
  const std::vector<float>& reaches() const { return reaches_; }
  const kernels::CentroidTable& table() const { return table_; }
  std::int64_t memory_bytes() const {
    return (row_memory_ ? 2 : 1) * (pairs_bytes(table_) + 4 * table_.pitch());
  }

 private:
  void upload_biases(kernels::Backend& backend);
  void upload_rows(kernels::Memory& memory);

  std::shared_ptr<const std::vector<float>> values_ = std::make_shared<std::vector<float>>();
  std::vector<float> reaches_;
  std::vector<float> biases_;
  kernels::Buffer pair_memory_;
  kernels::Buffer bias_memory_;
  kernels::Buffer row_memory_;
  kernels::Buffer square_memory_;
  kernels::CentroidTable table_;
};

}  // namespace halfnn::engine
