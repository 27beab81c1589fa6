// A row that serves as a query finds itself and its copies, which a real query would not. They
// always lie in its nearest list, so they are left out of its neighbours.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// Returns the ids of the hits of query `q` that are neither the row `own_id` nor copies of it.
/// The ids are nearest first, and `own_id` is -1 for a query that is not a row.
std::vector<std::int64_t> other_hits(const Neighbors& found, std::int64_t q, std::int64_t own_id,
                                     Metric metric);

/// The true neighbours of the queries that have enough of them.
struct OtherRows {
  std::vector<std::int64_t> queries;  ///< The numbers of those queries, in ascending order.
  std::vector<std::int64_t> ids;      ///< The k nearest rows of each.
};

/// Finds the k nearest rows of each query, leaving out the row `own_ids[q]` and its copies.
/// `own_ids` is empty if the queries are not rows. The snapshot must hold k rows besides a query's
/// own. A query with too many copies is dropped, unless all are: then the copies count.
OtherRows nearest_other_rows(const Snapshot& snapshot, const kernels::Matrix& queries,
                             std::span<const std::int64_t> own_ids, std::int64_t k);

}  // namespace halfnn::engine
