// Finds the lowest keys of a sweep, with one block for each member.
#pragma once

#include "cuda/bits/estimates.cuh"
#include "cuda/bits/scans.hpp"
#include "cuda/device/block.cuh"
#include "cuda/device/hit.cuh"

namespace halfnn::kernels::gpu {

inline constexpr int sift_threads = 1024;

class Sieve {
 public:
  __device__ Sieve(const Estimator& estimator, const Sweep& sweep)
      : estimator_(estimator),
        query_(sweep.query_of(blockIdx.x)),
        lists_(sweep.lists_of(query_)),
        first_tiles_(sweep.first_tiles_of(blockIdx.x)),
        probes_(sweep.probes),
        keys_(reinterpret_cast<const uint4*>(sweep.keys + blockIdx.x * sweep.tiles_each * tile_rows)),
        quads_(std::int64_t{first_tiles_[probes_]} * tile_rows / 4) {}

  /// Writes at most `room` hits that include the k nearest, and returns their number. The whole
  /// block must call this.
  __device__ int keep(int k, Hit* hits, int room) const {
    if (2 * k <= sift_threads) {
      const int count = collect({limit_of_minima(k), ~0ULL}, hits, room);
      if (count <= room) return count;
    }
    Limit limit{highest_key, ~0ULL};
    const bool fits = bisect(limit, limit.key, k, room);
    if (!fits) bisect(limit, limit.name, k, room);
    return collect(limit, hits, room);
  }

 private:
  static constexpr std::uint32_t highest_key = ~0U - 1;

  /// Admits the entries with a lower key, and those with this key whose names are no higher.
  struct Limit {
    std::uint32_t key;
    std::uint64_t name;
  };

  template <class Use>
  __device__ void for_each_key(const Use& use) const {
    constexpr int in_flight = 4;
    for (std::int64_t first = threadIdx.x; first < quads_; first += in_flight * sift_threads) {
      uint4 quads[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const std::int64_t at = first + i * sift_threads;
        quads[i] = at < quads_ ? keys_[at] : uint4{~0U, ~0U, ~0U, ~0U};
      }
#pragma unroll
      for (int i = 0; i < 4 * in_flight; ++i) {
        const std::uint32_t four[] = {quads[i / 4].x, quads[i / 4].y, quads[i / 4].z, quads[i / 4].w};
        use(four[i % 4], 4 * (first + i / 4 * sift_threads) + i % 4);
      }
    }
  }

  __device__ __noinline__ std::int64_t name_at(std::int64_t at) const {
    const auto tile = static_cast<int>(at / tile_rows);
    int probe = 0;
    for (int end = probes_; end - probe > 1;) {
      const int middle = (probe + end) / 2;
      (first_tiles_[middle] <= tile ? probe : end) = middle;
    }
    return CodeTile(estimator_, lists_ == nullptr ? probe : lists_[probe], tile - first_tiles_[probe])
        .name_of(static_cast<int>(at % tile_rows));
  }

  __device__ bool admits(const Limit& limit, std::uint32_t key, std::int64_t at) const {
    return key <= limit.key && (key < limit.key || limit.name == ~0ULL || static_cast<std::uint64_t>(name_at(at)) <= limit.name);
  }

  /// The threads' shares are disjoint, so a key that k of their lowest reach is reached by k entries.
  __device__ std::uint32_t limit_of_minima(int k) const {
    __shared__ std::uint32_t minima[sift_threads];
    __shared__ std::uint32_t limit;
    std::uint32_t lowest = ~0U;
    for_each_key([&](std::uint32_t key, std::int64_t /*at*/) { lowest = min(lowest, key); });
    minima[threadIdx.x] = lowest;
    __syncthreads();
    if (warp_id() == 0) {
      const std::uint32_t found = threshold_among<sift_threads>(minima, k, k + k / 4);
      if (lane_id() == 0) limit = min(found, highest_key);
    }
    __syncthreads();
    return limit;
  }

  /// Lowers `part`, which is a member of `limit`, until that admits at most `room` entries. It stops
  /// short and returns false if it would otherwise admit fewer than k.
  template <class Part>
  __device__ bool bisect(Limit& limit, Part& part, int k, int room) const {
    Part low = 0;
    for (Part high = part;; part = low + (high - low) / 2) {
      std::int64_t count = 0;
      for_each_key([&](std::uint32_t key, std::int64_t at) { count += admits(limit, key, at); });
      count = block_sum(count);
      if (count <= room && (count >= k || part == high)) return true;
      if (low == high) return false;
      if (count < k) {
        low = part + 1;
      } else {
        high = part;
      }
    }
  }

  /// The entries are listed first and named afterwards, so that the loads for their names overlap.
  __device__ int collect(const Limit& limit, Hit* hits, int room) const {
    __shared__ unsigned long long count;
    __syncthreads();
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    for_each_key([&](std::uint32_t key, std::int64_t at) {
      if (!admits(limit, key, at)) return;
      const unsigned long long slot = atomicAdd(&count, 1ULL);
      if (slot < room) hits[slot] = {static_cast<std::uint32_t>(query_), key, at};
    });
    __syncthreads();
    if (count > room) return room + 1;
    for (int i = threadIdx.x; i < count; i += sift_threads) hits[i].id = name_at(hits[i].id);
    return static_cast<int>(count);
  }

  const Estimator& estimator_;
  int query_;
  const std::int32_t* lists_;
  const int* first_tiles_;
  int probes_;
  const uint4* keys_;
  std::int64_t quads_;
};

}  // namespace halfnn::kernels::gpu
