// Selection by a device-wide sort, for large k and for the retry path.
#pragma once

#include <cstdint>

#include "cuda/device/comparison.hpp"
#include "cuda/device/hit.hpp"
#include "cuda/probe/probes.hpp"

namespace halfnn::kernels::gpu {

/// The hits of many queries in one array. Those queries are called its members, and `Hit::query`
/// is a member's number.
struct SortBuffer {
  Hit* hits = nullptr;
  std::int64_t capacity = 0;
  /// The number of hits appended. It may pass `capacity`, but the hits past that are dropped.
  unsigned long long* size = nullptr;
  Hit* spare = nullptr;          ///< Sorting needs room for `spare_for(capacity)` hits.
  const int* queries = nullptr;  ///< Each member's query. Null means the member's own number.
  int members = 0;

  static constexpr std::int64_t spare_for(std::int64_t capacity) {
    return capacity + capacity / 16 + 1024;
  }
};

/// Appends the survivors of each query whose survivors fit.
void collect_survivors(Survivors survivors, SortBuffer buffer, cudaStream_t stream);

/// Starts each member with k placeholders. They lie at its bound if scores were exact, and
/// otherwise beyond every row.
void seed_buffer(const Comparison& comparison, const Bound* bounds, int k, SortBuffer buffer,
                 cudaStream_t stream);

/// Appends the rows at [first, last) of each member's lists that beat the member's k-th hit, by
/// direct computation. The buffer starts with k hits for each member.
void collect_rows(const Comparison& comparison, Probes probes, int first, int last, int k,
                  SortBuffer buffer, cudaStream_t stream);

/// Sorts the first `size` hits and leaves each member's best k, padded, at the start of the buffer.
void keep_best(std::int64_t size, int k, SortBuffer buffer, cudaStream_t stream);

/// Writes the hits that `keep_best` left as results.
void write_sorted(SortBuffer buffer, Results results, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
