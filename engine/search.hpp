// Searches a snapshot, keeping the parts of the result contract that back ends share.
#pragma once

#include <cstdint>
#include <span>

#include "snapshot.hpp"

namespace halfnn::engine {

/// Checks the options too.
int choose_probes(const Snapshot& snapshot, const SearchOptions& options);

/// Checks the shape of the queries against an index of dimension `dim`.
kernels::Matrix checked_queries(View queries, int dim, std::string_view noun);

/// The shape of `queries` is checked already, and each buffer holds k values per query.
void search(const Snapshot& snapshot, const kernels::Matrix& queries, const SearchOptions& options,
            std::span<std::int64_t> ids, std::span<float> distances);

}  // namespace halfnn::engine
