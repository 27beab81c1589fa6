// Passes a file's queries through a search, and on to the results, in blocks.
#pragma once

#include <cstdint>
#include <functional>

#include "batch.hpp"
#include "results.hpp"

namespace halfnn::cli {

/// Calls `search` for each block in turn, while one thread reads the next block and another writes
/// the results of the last. `k` is as for a Batch.
void stream(const datasets::Reader& queries, std::int64_t k, bool on_gpu, Results& results,
            const std::function<void(Batch&)>& search);

}  // namespace halfnn::cli
