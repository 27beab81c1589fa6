// Loops shared among host threads.
#pragma once

#include <cstdint>
#include <functional>

namespace halfnn::kernels {

/// `threads`, or for 0 the number of cores that the process may use.
int resolve_threads(int threads);

/// Calls `body(first, last)` for consecutive ranges of at most `grain` that cover [0, count), and
/// rethrows the first exception.
///
/// The caller works too, and helper threads last for one call. So a single range starts no thread,
/// concurrent callers share nothing, and a forked child inherits no dead pool.
void parallel_for(int threads, std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& body);

}  // namespace halfnn::kernels
