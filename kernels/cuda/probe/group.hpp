// Groups the (query, list) pairs by list, and cuts the passes of the scan into work items.
#pragma once

#include <cstdint>

#include "cuda/plan/shapes.hpp"
#include "cuda/probe/probes.hpp"

namespace halfnn::kernels::gpu {

/// One list's part of a pass.
struct Share {
  int first_item;
  int first_pair;
  int queries;
};

/// A work item in its stored form: some tiles of a list, perhaps none, against some of its pairs.
struct alignas(16) Slice {
  int list;
  int first_tile;
  int first_pair;
  std::uint16_t tiles;
  std::uint16_t queries;
};

struct Pass {
  PassShape shape;
  Share* shares = nullptr;  ///< One for each list, and a last whose `first_item` is the total.
  Slice* slices = nullptr;
  int* item_count = nullptr;  ///< The number of slices.
  int* ticket = nullptr;      ///< The next item to claim.
  /// The queries of the pairs, list by list. Null means that each list has every query, in order.
  int* pair_queries = nullptr;
};

/// For each query, the lowest cost seen in each of `per_query` disjoint groups of rows. The costs
/// are all ones before the bound pass.
struct Groups {
  std::uint32_t* costs = nullptr;
  int per_query = 0;
};

/// Groups the pairs by list, near ones first, and cuts both passes into work items. The bound pass
/// takes the near pairs and the scan takes all. This also empties the groups.
void group_pairs(Probes probes, int queries, Lists lists, Pass bound, Pass scan, Groups groups,
                 Chain chain);

}  // namespace halfnn::kernels::gpu
