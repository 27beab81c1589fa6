#include "kernels/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "kernels/types.hpp"

namespace halfnn::kernels {

int resolve_threads(int threads) {
  if (threads > 0) return threads;
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

void parallel_for(int threads, std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& body) {
  std::atomic<std::int64_t> next = 0;
  std::exception_ptr failure;
  std::mutex failure_mutex;
  const auto work = [&] {
    try {
      for (auto first = next.fetch_add(grain); first < count; first = next.fetch_add(grain)) {
        body(first, std::min(first + grain, count));
      }
    } catch (...) {
      next = count;
      const std::lock_guard lock(failure_mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  {
    const auto workers = std::min<std::int64_t>(resolve_threads(threads), ceil_div(count, grain));
    std::vector<std::jthread> helpers;
    try {
      for (std::int64_t i = 1; i < workers; ++i) helpers.emplace_back(work);
    } catch (const std::system_error&) {
      // The process is at its limit of threads. Those that started share the work.
    }
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace halfnn::kernels
