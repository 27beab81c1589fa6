// Runs a back end's search on lists that lie anywhere.
#pragma once

#include "store/snapshot.hpp"

namespace halfnn::engine {

/// Searches one of the snapshot's stores, in place of the task's lists. Lists that lie off the
/// device stream through it, with the same results.
void scan(const Snapshot& snapshot, const ListStore& store, kernels::SearchTask task);

/// Scans the snapshot's codes for up to `rows` rows for each query, and ranks those by their rows
/// in `source`. A row that is found in both of its lists counts twice toward any number above 2k.
///
/// If `in_doubt` is given, it receives the `queries_in_doubt`. The codes must then be bit codes.
void scan_and_rerank(const Snapshot& snapshot, const ListStore& source,
                     const kernels::SearchTask& task, int rows,
                     std::vector<std::int64_t>* in_doubt = nullptr);

}  // namespace halfnn::engine
