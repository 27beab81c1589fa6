// Scans lists of rows, and offers each query the rows whose estimates pass its bound.
#pragma once

#include "cpu/rows/shortlist.hpp"
#include "kernels/visitors.hpp"

namespace halfnn::kernels::cpu {

/// Threads share out the lists, not the queries, so that each list is read once for all of them.
void scan_rows(const Batch& batch, const Visitors& visitors, Shortlists& shortlists, int threads);

}  // namespace halfnn::kernels::cpu
