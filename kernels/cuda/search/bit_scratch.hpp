// The arrays that one batch of a search of bits works in.
#pragma once

#include "cuda/bits/scans.hpp"
#include "cuda/plan/bit_plan.hpp"
#include "cuda/runtime/parcel.hpp"
#include "cuda/search/final_hits.hpp"

namespace halfnn::kernels::gpu {

struct BitScratch {
  /// `task` is what the caller asked for, and `scan` the search of bits that it takes. They differ
  /// if the hits are reranked.
  BitScratch(Carver& carver, const SearchTask& task, const SearchTask& scan, std::int64_t batch,
             const Gpu& gpu);

  BitPlan plan;
  std::byte* dense_queries;  ///< Where queries from the host land.
  Rows queries;
  QueryFacts* facts;
  CentroidTable table;  ///< The centroids of bit codes.
  DeviceConditions conditions;
  Estimator estimator;
  std::int32_t* chosen = nullptr;
  FinalHits hits;
  Results results;
  Sweep sweep;
  // These three are for a batch that does not sweep. `sweep` then has room for the deferred
  // queries.
  Visits visits;
  Deferred deferred;
  Crews crews;
};

/// Gives a sweep the arrays for this many members.
void carve_sweep(Carver& carver, Sweep& sweep, std::int64_t members);

}  // namespace halfnn::kernels::gpu
