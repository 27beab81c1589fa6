#include "cuda/search/retry.hpp"

#include <algorithm>

namespace halfnn::kernels::gpu {
namespace {

void set_size(const Pool& pool, unsigned long long size, cudaStream_t stream) {
  copy(pool.size, &size, 1, stream);  // Pageable memory is read before the call returns.
}

std::int64_t read_size(const Pool& pool, cudaStream_t stream) {
  unsigned long long size = 0;
  copy(&size, pool.size, 1, stream);
  wait(stream);
  return static_cast<std::int64_t>(size);
}

/// Walks along all the members' lists a window at a time, pooling the rows that beat a member's
/// k-th hit and then cutting back to k. A window of `safe` rows cannot overflow the pool. As the
/// k-th hits improve few rows beat them, so windows grow; one that overflows is done again as a
/// safe one.
void search_members(const Scratch& scratch, const Comparison& comparison, const Pool& pool,
                    cudaStream_t stream) {
  const int k = scratch.results.k;
  const std::int64_t kept = std::int64_t{pool.members} * k;
  const std::int64_t safe = (pool.capacity - kept) / pool.members / scratch.probes.per_query;

  seed_pool(comparison, scratch.survivors.bounds, k, pool, stream);
  std::int64_t window = safe;
  for (int first = 0; first < comparison.lists.longest;) {
    const auto last =
        static_cast<int>(std::min<std::int64_t>(first + window, comparison.lists.longest));
    set_size(pool, kept, stream);
    pool_rows(comparison, scratch.probes, first, last, k, pool, stream);
    const std::int64_t size = read_size(pool, stream);
    if (size > pool.capacity) {
      window = safe;
      continue;
    }
    if (size > kept) settle_pool(size, k, pool, stream);
    first = last;
    window *= 4;
  }
  write_pool(pool, scratch.results, stream);
}

}  // namespace

void search_directly(const Scratch& scratch, const Comparison& comparison,
                     std::span<const int> queries, cudaStream_t stream) {
  copy(scratch.retried_queries, queries.data(), std::ssize(queries), stream);
  Pool pool = scratch.pool;
  const std::int64_t per_member = 4 * (std::int64_t{scratch.results.k} + scratch.probes.per_query);
  const std::int64_t together = std::max<std::int64_t>(1, pool.capacity / per_member);
  for (std::int64_t first = 0; first < std::ssize(queries); first += together) {
    pool.queries = scratch.retried_queries + first;
    pool.members = static_cast<int>(std::min(together, std::ssize(queries) - first));
    search_members(scratch, comparison, pool, stream);
  }
}

void select_by_sorting(const Scratch& scratch, cudaStream_t stream) {
  Pool pool = scratch.pool;
  pool.members = static_cast<int>(scratch.queries.count);
  set_size(pool, 0, stream);
  pool_survivors(scratch.survivors, pool, stream);
  settle_pool(read_size(pool, stream), scratch.results.k, pool, stream);
  write_pool(pool, scratch.results, stream);
}

}  // namespace halfnn::kernels::gpu
