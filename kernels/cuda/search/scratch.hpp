// The arrays that one batch of a search works in.
#pragma once

#include "cuda/plan/plan.hpp"
#include "cuda/probe/group.hpp"
#include "cuda/runtime/workspace.hpp"
#include "cuda/select/sort.hpp"

namespace halfnn::kernels::gpu {

struct Scratch {
  Scratch(Carver& carver, const SearchTask& task, const SearchPlan& plan, std::int64_t batch);

  std::byte* dense_queries = nullptr;  ///< Where queries land if they need padding.
  Rows queries;
  QueryFacts* facts = nullptr;
  /// Room for the queries as halves or bytes. It is null if the scan multiplies them as they are.
  std::byte* operands = nullptr;
  std::uint32_t* scores = nullptr;
  Probes probes;
  Pass bound;
  Pass scan;
  bool pauses;
  Groups groups;
  Survivors survivors;
  /// The buffer's `spare` array shares memory with the survivors' hits, which are no longer needed
  /// when it sorts.
  SortBuffer buffer;
  int* retried_queries = nullptr;
  Results results;
};

/// Returns the number of queries to search at once, which is at least one. It splits the task into
/// the fewest batches that fit the scratch, and makes them about equal.
std::int64_t batch_within(const SearchTask& task, const Gpu& gpu);

}  // namespace halfnn::kernels::gpu
