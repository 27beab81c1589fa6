// Searches a snapshot, keeping the parts of the result contract that back ends share.
#pragma once

#include <cstdint>
#include <span>

#include "search/task.hpp"

namespace halfnn::engine {

/// Checks the options too. A recall that is out of reach is an error, or if it is only the default
/// a warning.
Effort choose_effort(const Snapshot& snapshot, const SearchOptions& options);

/// The nearest of all the rows that the snapshot has: the originals, or else the decoded.
Neighbors true_neighbors(const Snapshot& snapshot, const kernels::Matrix& queries, std::int64_t k);

/// Checks the shape of the queries against an index of dimension `dim`.
kernels::Matrix checked_queries(View queries, int dim, std::string_view noun);

/// Checks that a caller's buffers are long enough.
void require_room(std::int64_t queries, std::int64_t k, std::span<const std::int64_t> ids,
                  std::span<const float> distances);

/// The shape of `queries` is checked already, and each buffer holds k values per query. Any of the
/// three may be on the device. Ignores the filter of `options`.
void search(const Snapshot& snapshot, const kernels::Matrix& queries, const SearchOptions& options,
            std::span<std::int64_t> ids, std::span<float> distances);

/// Searches a snapshot that has rows for the chosen ones of `queries`, which have arrived.
Neighbors search_some(const Snapshot& snapshot, const kernels::Matrix& queries,
                      std::span<const std::int64_t> chosen, std::int64_t k, const Effort& effort,
                      bool as_keys);

}  // namespace halfnn::engine
