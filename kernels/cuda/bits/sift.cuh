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
        sweep_(sweep),
        query_(sweep.query_of(blockIdx.x)),
        first_tiles_(sweep.first_tiles_of(blockIdx.x)),
        keys_(
            reinterpret_cast<const uint4*>(sweep.keys + blockIdx.x * sweep.tiles_each * tile_rows)),
        quads_(std::int64_t{first_tiles_[sweep_.probes]} * tile_rows / 4) {}

  /// Writes at most `room` hits that include the k nearest, and returns their number. The whole
  /// block must call this.
  __device__ int keep(int k, Hit* hits, int room) const {
    if (2 * k <= sift_threads) {
      const std::uint32_t limit = limit_of_minima(k);
      const int count = collect(hits, room, [&](const auto& take) {
        for_each_quad([&](uint4 quad, std::int64_t at) {
          const std::uint32_t four[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
          for (int i = 0; i < 4; ++i) {
            if (four[i] <= limit) take(four[i], at + i);
          }
        });
      });
      if (count <= room) return count;
    }
    Limit limit{highest_key, ~0ULL};
    if (!bisect(limit, limit.key, k, room)) bisect(limit, limit.name, k, room);
    return collect(hits, room, [&](const auto& take) { for_each_admitted(limit, take); });
  }

 private:
  static constexpr std::uint32_t highest_key = ~0U - 1;

  /// Admits the entries with a lower key, and those with this key whose names are no higher.
  struct Limit {
    std::uint32_t key;
    std::uint64_t name;
  };

  /// Calls `use` with this thread's runs of four keys, and the number of the first key of each.
  template <class Use>
  __device__ void for_each_quad(const Use& use) const {
    constexpr int in_flight = 4;
#pragma unroll 1
    for (std::int64_t first = threadIdx.x; first < quads_; first += in_flight * sift_threads) {
      uint4 quads[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const std::int64_t at = first + i * sift_threads;
        quads[i] = at < quads_ ? keys_[at] : uint4{~0U, ~0U, ~0U, ~0U};
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) use(quads[i], 4 * (first + i * sift_threads));
    }
  }

  template <class Use>
  __device__ void for_each_admitted(const Limit& limit, const Use& use) const {
#pragma unroll 1
    for (std::int64_t at = threadIdx.x; at < 4 * quads_; at += sift_threads) {
      const std::uint32_t key = reinterpret_cast<const std::uint32_t*>(keys_)[at];
      if (key > limit.key) continue;
      if (key < limit.key || limit.name == ~0ULL ||
          static_cast<std::uint64_t>(name_at(at)) <= limit.name)
        use(key, at);
    }
  }

  __device__ std::int64_t name_at(std::int64_t at) const {
    const auto tile = static_cast<int>(at / tile_rows);
    int probe = 0;
    for (int end = sweep_.probes; end - probe > 1;) {
      const int middle = (probe + end) / 2;
      (first_tiles_[middle] <= tile ? probe : end) = middle;
    }
    const ProbedLists& probed = estimator_.probed;
    int list = sweep_.list_of(query_, probe);
    int own = tile - first_tiles_[probe];
    if (const int tiles = ceil_div(probed.table[list].size, tile_rows); own >= tiles) {
      list += probed.count;
      own -= tiles;
    }
    return TileReader(estimator_, CodeTile::of(probed.table[list], list, own))
        .name_of(static_cast<int>(at % tile_rows));
  }

  /// The threads' shares are disjoint, so a key that k of their lowest reach is reached by k
  /// entries.
  __device__ std::uint32_t limit_of_minima(int k) const {
    constexpr int few = 256;
    __shared__ std::uint32_t minima[sift_threads];
    __shared__ std::uint32_t limit;
    std::uint32_t lowest = ~0U;
    for_each_quad([&](uint4 quad, std::int64_t /*at*/) {
      lowest = min(min(lowest, min(quad.x, quad.y)), min(quad.z, quad.w));
    });
    minima[threadIdx.x] = lowest;
    __syncthreads();
    if (warp_id() == 0) {
      // For a small k, fewer and larger shares give nearly the same limit sooner.
      const auto of_four = [&](int i) {
        return min(min(minima[i], minima[few + i]), min(minima[2 * few + i], minima[3 * few + i]));
      };
      const std::uint32_t found =
          2 * k <= few ? warp_threshold<std::uint32_t>(cached_keys<few / warp_size>(few, of_four),
                                                       k, k + k / 6)
                       : threshold_among<sift_threads>(minima, k, k + k / 8);
      if (lane_id() == 0) limit = min(found, highest_key);
    }
    __syncthreads();
    return limit;
  }

  /// Lowers `part`, which is a member of `limit`, until that admits at most `room` entries. It
  /// stops short and returns false if it would otherwise admit fewer than k.
  template <class Part>
  __device__ bool bisect(Limit& limit, Part& part, int k, int room) const {
    Part low = 0;
    for (Part high = part;; part = low + (high - low) / 2) {
      std::int64_t count = 0;
      for_each_admitted(limit, [&](std::uint32_t /*key*/, std::int64_t /*at*/) { ++count; });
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

  /// Writes the entries that `for_each` gives, if they fit, and returns a number over `room` if
  /// not. They are listed first and named afterwards, so that the loads for their names overlap.
  template <class ForEach>
  __device__ int collect(Hit* hits, int room, const ForEach& for_each) const {
    __shared__ unsigned count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    for_each([&](std::uint32_t key, std::int64_t at) {
      const unsigned slot = atomicAdd(&count, 1);
      if (slot < room) hits[slot] = {static_cast<std::uint32_t>(query_), key, at};
    });
    __syncthreads();
    if (count > room) return room + 1;
    for (int i = threadIdx.x; i < count; i += sift_threads) hits[i].id = name_at(hits[i].id);
    return static_cast<int>(count);
  }

  const Estimator& estimator_;
  const Sweep& sweep_;
  int query_;
  const int* first_tiles_;
  const uint4* keys_;
  std::int64_t quads_;
};

}  // namespace halfnn::kernels::gpu
