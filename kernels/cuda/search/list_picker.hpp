// Finds the nearest centroids of vectors, outside a search.
#pragma once

#include "cuda/plan/gpu.hpp"
#include "cuda/runtime/memory_pool.hpp"
#include "cuda/runtime/workspace.hpp"

namespace halfnn::kernels::gpu {

class ListPicker {
 public:
  /// `device` is the reader for rows that lie in this GPU's memory.
  ListPicker(Workspace& workspace, MemoryPool& memory, DeviceMemory& device, const Gpu& gpu)
      : workspace_(workspace), memory_(memory), device_(device), gpu_(gpu) {}

  /// Whether the tensor cores can shortlist this table's centroids for queries.
  static bool shortlists(const CentroidTable& table) {
    return table.as_list != nullptr && table.biases == nullptr;
  }

  /// Does what Searcher::pick does, into the memory of either the host or the GPU.
  void pick(Matrix queries, const CentroidTable& table, int count, std::int32_t* lists);

 private:
  /// Searches the centroids as rows, and ranks the best by the scorer's arithmetic, so that the
  /// lists are those that scoring them all would give. Writes `count` lists for each query, nearest
  /// first. The vectors and the lists are in the GPU's memory.
  void shortlist(Rows vectors, const CentroidTable& table, int count, std::int32_t* lists);

  void score_and_pick(Rows queries, const CentroidTable& table, int count, std::int32_t* lists);

  Workspace& workspace_;
  MemoryPool& memory_;
  DeviceMemory& device_;
  Gpu gpu_;
};

}  // namespace halfnn::kernels::gpu
