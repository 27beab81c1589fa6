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
  std::byte* operands =
      nullptr;  ///< Room for the queries as halves, unless they serve as they are.
  std::uint32_t* scores = nullptr;
  Probes probes;
  Pass bound;
  Pass scan;
  bool pauses;
  Groups groups;
  Survivors survivors;
  SortBuffer buffer;  ///< Its spare half is the survivors' memory, which is dead by then.
  int* retried_queries = nullptr;
  Results results;
};

/// The most queries that fit the scratch together, evened out over the parts; at least one.
std::int64_t batch_within(const SearchTask& task, const Gpu& gpu);

}  // namespace halfnn::kernels::gpu
