// The two exact searches of just the rows that match, which find them through their candidates.
#pragma once

#include "where/routes.hpp"

namespace halfnn::engine {

// In both functions, the task has the queries' conditions, and every route has candidates.

/// Computes the distance of each matching row by itself.
void rank_listed(const Snapshot& snapshot, const ListStore& ranked, const kernels::SearchTask& task,
                 const Routes& routes);

/// Gathers each set of candidates in a list of its own, and scans it for the queries that share it.
void scan_gathered(const Snapshot& snapshot, const ListStore& ranked, kernels::SearchTask task,
                   const Routes& routes);

}  // namespace halfnn::engine
