#include "cuda/search/retry.hpp"

#include <algorithm>

namespace halfnn::kernels::gpu {
namespace {

void set_size(const SortBuffer& buffer, unsigned long long size, cudaStream_t stream) {
  copy(buffer.size, &size, 1, stream);  // Pageable memory is read before the call returns.
}

std::int64_t read_size(const SortBuffer& buffer, cudaStream_t stream) {
  unsigned long long size = 0;
  copy(&size, buffer.size, 1, stream);
  wait(stream);
  return static_cast<std::int64_t>(size);
}

/// Walks along all the members' lists, a window of rows at a time. It appends the rows that beat a
/// member's k-th hit to the sort buffer, and then cuts each member back to k hits.
///
/// A window of `safe` rows cannot overflow the buffer. As the k-th hits improve, fewer rows beat
/// them, so the windows grow. A window that overflows is done again at the safe size.
void search_members(const Scratch& scratch, const Comparison& comparison, const SortBuffer& buffer,
                    cudaStream_t stream) {
  const int k = scratch.results.k;
  const std::int64_t kept = std::int64_t{buffer.members} * k;
  const std::int64_t safe = (buffer.capacity - kept) / buffer.members / scratch.probes.per_query;

  seed_buffer(comparison, scratch.survivors.bounds, k, buffer, stream);
  std::int64_t window = safe;
  for (int first = 0; first < comparison.lists.longest;) {
    const auto last =
        static_cast<int>(std::min<std::int64_t>(first + window, comparison.lists.longest));
    set_size(buffer, kept, stream);
    collect_rows(comparison, scratch.probes, first, last, k, buffer, stream);
    const std::int64_t size = read_size(buffer, stream);
    if (size > buffer.capacity) {
      window = safe;
      continue;
    }
    if (size > kept) keep_best(size, k, buffer, stream);
    first = last;
    window *= 4;
  }
  write_sorted(buffer, scratch.results, stream);
}

}  // namespace

void search_directly(const Scratch& scratch, const Comparison& comparison,
                     std::span<const int> queries, cudaStream_t stream) {
  copy(scratch.retried_queries, queries.data(), std::ssize(queries), stream);
  SortBuffer buffer = scratch.buffer;
  const std::int64_t per_member = 4 * (std::int64_t{scratch.results.k} + scratch.probes.per_query);
  const std::int64_t together = std::max<std::int64_t>(1, buffer.capacity / per_member);
  for (std::int64_t first = 0; first < std::ssize(queries); first += together) {
    buffer.queries = scratch.retried_queries + first;
    buffer.members = static_cast<int>(std::min(together, std::ssize(queries) - first));
    search_members(scratch, comparison, buffer, stream);
  }
}

void select_by_sorting(const Scratch& scratch, cudaStream_t stream) {
  SortBuffer buffer = scratch.buffer;
  buffer.members = static_cast<int>(scratch.queries.count);
  set_size(buffer, 0, stream);
  collect_survivors(scratch.survivors, buffer, stream);
  keep_best(read_size(buffer, stream), scratch.results.k, buffer, stream);
  write_sorted(buffer, scratch.results, stream);
}

}  // namespace halfnn::kernels::gpu
