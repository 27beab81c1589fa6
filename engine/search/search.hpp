// Searches a snapshot, keeping the parts of the result contract that back ends share.
#pragma once

#include <cstdint>
#include <span>

#include "search/task.hpp"

namespace halfnn::engine {

/// Checks the options and chooses the effort. A recall that is out of reach is an error if the
/// caller asked for it, and only a warning if it is the default.
Effort choose_effort(const Snapshot& snapshot, const SearchOptions& options);

/// Finds each query's k nearest rows by exact search. If the originals were dropped, it searches
/// the decoded rows.
Neighbors true_neighbors(const Snapshot& snapshot, const kernels::Matrix& queries, std::int64_t k);

/// Checks the shape of the queries against an index of dimension `dim`.
kernels::Matrix checked_queries(View queries, int dim, std::string_view noun);

/// Checks that a caller's buffers are long enough.
void require_room(std::int64_t queries, std::int64_t k, std::span<const std::int64_t> ids,
                  std::span<const float> distances);

/// The caller has checked the shape of `queries`, and that each buffer holds k values per query.
/// The queries and either buffer may be on the device. The filter in `options` is ignored, because
/// the caller has already applied it to `snapshot`.
void search(const Snapshot& snapshot, const kernels::Matrix& queries, const SearchOptions& options,
            std::span<std::int64_t> ids, std::span<float> distances);

/// Searches for the `chosen` queries only. The snapshot must not be empty, and `queries` must have
/// come from `arrived`.
Neighbors search_some(const Snapshot& snapshot, const kernels::Matrix& queries,
                      std::span<const std::int64_t> chosen, std::int64_t k, const Effort& effort,
                      bool as_keys);

}  // namespace halfnn::engine
