// Gives vectors the columns of their centroids.
#pragma once

#include "cuda/bits/codes.hpp"
#include "cuda/runtime/memory_pool.hpp"

namespace halfnn::kernels::gpu {

/// Vectors and a table that can score them. Under hamming, those are copies with a byte for each
/// bit, and a table that compares them under l2. Otherwise they are the ones that were given.
class Columns {
 public:
  Columns(Rows vectors, const CentroidTable& table, MemoryPool& pool, cudaStream_t stream)
      : rows_(vectors), table_(table), stream_(stream) {
    if (table.frame.metric != Metric::hamming) return;
    rows_ = {nullptr, Element::u8, vectors.count, table.dim};
    const std::int64_t width = padded_dim(table.dim);
    memory_ = pool.allocate(4 * width + rows_.bytes(), "scratch");
    auto* zeros = reinterpret_cast<float*>(memory_.get());
    rows_.data = memory_.get() + 4 * width;
    table_.frame = {Metric::l2, 0, 1, zeros, zeros};
    fill_bytes(zeros, 0, width, stream);
    unpack_bits(vectors, rows_, stream);
  }
  Columns(const Columns&) = delete;
  Columns& operator=(const Columns&) = delete;

  /// The copies must outlive the work on them.
  ~Columns() {
    if (memory_) cudaStreamSynchronize(stream_);
  }

  Rows rows() const { return rows_; }
  const CentroidTable& table() const { return table_; }

 private:
  Rows rows_;
  CentroidTable table_;
  cudaStream_t stream_;
  Buffer memory_;
};

}  // namespace halfnn::kernels::gpu
