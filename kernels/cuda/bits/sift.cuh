// Finds the lowest keys of a sweep, with one block for each member.
#pragma once

#include "cuda/bits/estimates.cuh"
#include "cuda/bits/scans.hpp"
#include "cuda/device/block.cuh"
#include "cuda/device/hit.cuh"

namespace halfnn::kernels::gpu {

inline constexpr int sift_threads = 1024;

/// Divides some values into the lowest few and the rest.
struct Cut {
  std::int64_t last = 0;  ///< The highest value that it admits.
  int before = 0;         ///< The number of lower values, if it does not fit.
  bool fits = true;       ///< It is false if too many values equal `last`.
};

/// Finds a cut that admits from k to `room` of the block's values, or all if they are fewer. Each
/// pass counts them into one bin for each thread, and goes on with the bin that holds the k-th.
/// `for_each(count)` calls `count` on this thread's values, which are from 0 to `highest`.
template <class ForEach>
__device__ Cut cut(std::int64_t highest, int k, int room, const ForEach& for_each) {
  constexpr int bin_bits = 10;
  static_assert(sift_threads == 1 << bin_bits);
  __shared__ unsigned bins[sift_threads];
  __shared__ unsigned of_warps[warp_size];
  __shared__ struct {
    int bin;
    unsigned before;
    unsigned through;
  } kth;
  std::int64_t lowest = 0;
#pragma unroll 1
  for (unsigned before = 0;; before = kth.before) {
    const int shift = max(0, 64 - bin_bits - __clzll(highest - lowest));
    bins[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x == 0) kth.bin = -1;
    for_each([&](std::int64_t value) {
      if (value >= lowest && value <= highest) atomicAdd(&bins[(value - lowest) >> shift], 1);
    });
    __syncthreads();
    const unsigned own = bins[threadIdx.x];
    unsigned through = running_sum(own);
    if (lane_id() == warp_size - 1) of_warps[warp_id()] = through;
    __syncthreads();
    through += before + lanes_sum(lane_id() < warp_id() ? of_warps[lane_id()] : 0);
    if (through >= k && through - own < k)
      kth = {static_cast<int>(threadIdx.x), through - own, through};
    __syncthreads();
    if (kth.bin < 0) return {highest};
    lowest += std::int64_t{kth.bin} << shift;
    highest = lowest + min(highest - lowest, (std::int64_t{1} << shift) - 1);
    if (kth.through <= room || shift == 0)
      return {highest, static_cast<int>(kth.before), kth.through <= room};
  }
}

class Sieve {
 public:
  __device__ Sieve(const Estimator& estimator, const Sweep& sweep, int member)
      : estimator_(estimator),
        sweep_(sweep),
        query_(sweep.query_of(member)),
        first_tiles_(sweep.first_tiles_of(member)),
        keys_(reinterpret_cast<const uint4*>(sweep.keys + member * sweep.tiles_each * tile_rows)),
        quads_(std::int64_t{first_tiles_[sweep_.probes]} * tile_rows / 4) {}

  /// Writes at most `room` hits that include the k nearest, and returns their number. The whole
  /// block must call this.
  __device__ int keep(int k, Hit* hits, int room) const {
    std::uint32_t highest = highest_key;
    if (2 * k <= sift_threads) {
      highest = limit_of_minima(k);
      const int count = collect(hits, room, [&](const auto& take) { for_each_key(highest, take); });
      if (count <= room) return count;
    }
    const Cut by_key = cut(highest, k, room, [&](const auto& count) {
      for_each_key(highest, [&](std::uint32_t key, std::int64_t /*at*/) { count(key); });
    });
    const auto last_key = static_cast<std::uint32_t>(by_key.last);
    Cut by_name;
    if (!by_key.fits) {
      by_name = cut(INT64_MAX, k - by_key.before, room - by_key.before, [&](const auto& count) {
        for_each_key(last_key, [&](std::uint32_t key, std::int64_t at) {
          if (key == last_key) count(name_at(at));
        });
      });
    }
    return collect(hits, room, [&](const auto& take) {
      for_each_key(last_key, [&](std::uint32_t key, std::int64_t at) {
        if (key < last_key || by_key.fits || name_at(at) <= by_name.last) take(key, at);
      });
    });
  }

 private:
  static constexpr std::uint32_t highest_key = ~0U - 1;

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

  /// Calls `use` with each of this thread's keys up to `highest`, and with its number.
  template <class Use>
  __device__ void for_each_key(std::uint32_t highest, const Use& use) const {
    for_each_quad([&](uint4 quad, std::int64_t at) {
      if (min(min(quad.x, quad.y), min(quad.z, quad.w)) > highest) return;
#pragma unroll 1
      for (int i = 0; i < 4; ++i, quad = {quad.y, quad.z, quad.w, 0}) {
        if (quad.x <= highest) use(quad.x, at + i);
      }
    });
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
