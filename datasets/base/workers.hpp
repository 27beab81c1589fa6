// Shares the pieces of one read among threads.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/host/parallel.hpp"

namespace halfnn::datasets {

/// Calls `work(first, last)` for one run of the `pieces` on each thread. If several throw, the
/// exception of the earliest run is passed on, so that an error names the first bad row.
template <class Work>
void share_out(int threads, std::int64_t pieces, const Work& work) {
  const std::int64_t runs = kernels::resolve_threads(threads);
  kernels::parallel_for(threads, pieces, (pieces + runs - 1) / runs, work);
}

/// Shares out rows, in runs of at least a few megabytes.
template <class Work>
void share_rows(int threads, std::int64_t rows, std::int64_t row_bytes, const Work& work) {
  const std::int64_t each =
      std::max<std::int64_t>(1, (2 << 20) / std::max<std::int64_t>(1, row_bytes));
  share_out(threads, (rows + each - 1) / each, [&](std::int64_t first, std::int64_t last) {
    work(first * each, std::min(last * each, rows));
  });
}

}  // namespace halfnn::datasets
