// Finds the nearest centroids of vectors, outside a search.
#pragma once

#include "cuda/runtime/memory_pool.hpp"
#include "cuda/runtime/workspace.hpp"
#include "kernels/cuda.hpp"

namespace halfnn::kernels::gpu {

class NearestLists {
 public:
  NearestLists(Workspace& workspace, MemoryPool& memory, const CudaTuning& tuning,
               int multiprocessors)
      : workspace_(workspace),
        memory_(memory),
        tuning_(tuning),
        multiprocessors_(multiprocessors) {}

  /// Whether the tensor cores can shortlist this table's centroids for queries.
  static bool shortlists(const CentroidTable& table) {
    return table.as_list != nullptr && table.biases == nullptr;
  }

  /// As Backend::pick, into the memory of either the host or the GPU.
  void pick(Matrix queries, const CentroidTable& table, int count, std::int32_t* lists);

 private:
  /// Searches the centroids as rows, and ranks the best by the scorer's arithmetic, so that the
  /// lists are those that scoring them all would give. Writes `count` lists for each query, nearest
  /// first. All are in the GPU's memory.
  void shortlist(Rows vectors, const CentroidTable& table, int count, std::int32_t* lists);

  void score_and_pick(Rows queries, const CentroidTable& table, int count, std::int32_t* lists);

  Workspace& workspace_;
  MemoryPool& memory_;
  CudaTuning tuning_;
  int multiprocessors_;
};

}  // namespace halfnn::kernels::gpu
