// What the three kernels of a small batch hand to each other.
//
// A large batch bounds its answers first, so that its scan writes almost nothing. For a small one,
// launches cost more than writes. Its one scan keeps the best score of every group of eight rows,
// and only the rows of the best groups are then computed directly.
#pragma once

#include <cstdint>

#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// The most queries, neighbours, probes and dimensions that the small-batch path takes.
inline constexpr int small_batch = 512;
inline constexpr int small_k = 128;
inline constexpr int small_probes = 128;
inline constexpr int small_dim = 2048;

/// Entry e of a list is in group e / 64 * 8 + e % 8: the rows that one lane of the scan holds.
inline constexpr int groups_per_tile = 8;

/// A work item of the scan. A list's queries are its visitors, numbered as they arrive.
struct alignas(16) SmallItem {
  int list;
  int first_tile;
  int first_visitor;
};

/// One of a query's lists, and where its groups lie among the query's.
struct Stop {
  List list;
  int number;
  int first_group;
  int last_group;
};

struct SmallWork {
  // `item_count`, `ticket` and `visitors` are zero between searches.
  int* item_count = nullptr;
  int* ticket = nullptr;
  int* visitors = nullptr;  ///< The number of visitors of each list.

  SmallItem* items = nullptr;
  Stop* stops = nullptr;  ///< Each query has `probes` stops.
  /// For each entry of `Pass::pair_queries`, this tells where that pair's groups start in `costs`.
  /// Both arrays have `queries` places for each list.
  int* pair_groups = nullptr;
  /// The cost of each group's best row. Each query has room for `groups_per_query` groups.
  std::uint32_t* costs = nullptr;
  int queries = 0;
  int probes = 0;
  int groups_per_query = 0;
};

}  // namespace halfnn::kernels::gpu
