// The recall of an index, against its own exact search, which other tests hold to the oracle.
#pragma once

#include <algorithm>
#include <halfnn/index.hpp>

#include "support/oracle.hpp"

namespace halfnn::testing {

/// Searches `batch` queries at a time, and joins the results.
inline Neighbors search_in_batches(const Index& index, const Floats& queries,
                                   const SearchOptions& options, std::int64_t batch) {
  Neighbors all{queries.rows(), options.k, {}, {}};
  for (std::int64_t first = 0; first < queries.rows(); first += batch) {
    const Neighbors part =
        index.search(queries.slice(first, std::min(batch, queries.rows() - first)).view(), options);
    all.ids.insert(all.ids.end(), part.ids.begin(), part.ids.end());
    all.distances.insert(all.distances.end(), part.distances.begin(), part.distances.end());
  }
  return all;
}

inline double recall_on(const Index& index, const Floats& queries,
                        const SearchOptions& options = {}, std::int64_t batch = max_rows) {
  return recall_of(
      search_in_batches(index, queries, options, batch),
      index.search(queries.view(), {.k = options.k, .recall = 1, .filter = options.filter}));
}

}  // namespace halfnn::testing
