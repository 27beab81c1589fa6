// Pieces that one warp runs together.
#pragma once

#include <cstdint>
#include <type_traits>

namespace halfnn::kernels::gpu {

inline constexpr int warp_size = 32;
inline constexpr unsigned all_lanes = 0xffffffffU;

__device__ inline int lane_id() { return threadIdx.x % warp_size; }
__device__ inline int warp_id() { return threadIdx.x / warp_size; }

/// `mma.sync` takes queries, and gives each lane rows, eight at a time.
inline constexpr int octet = 8;

/// In every fragment a lane belongs to one of eight rows (or queries), and holds a quarter of it.
__device__ inline int fragment_row() { return lane_id() / 4; }
__device__ inline int fragment_quarter() { return lane_id() % 4; }

inline constexpr int line_bytes = 128;

__device__ inline void prefetch_line(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

__device__ inline std::int64_t thread_in_grid() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

/// Returns the first lane's value. The compiler then knows that the value is the same in all lanes,
/// and keeps it in a register instead of computing it again.
__device__ inline int uniform(int value) { return __shfl_sync(all_lanes, value, 0); }

/// Returns the same pointer to shared memory, but forced into a register. Otherwise the compiler
/// would recompute it in the scan's inner loop, from a special register that is slow to read.
template <class T>
__device__ T* in_register(T* shared) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  return static_cast<T*>(__cvta_shared_to_generic(__shfl_sync(all_lanes, address, lane_id())));
}

/// How many of the lanes below this one are set in `ballot`.
__device__ inline int lanes_before(unsigned ballot) {
  return __popc(ballot & ((1U << lane_id()) - 1));
}

/// Combines a value over each run of `Lanes` lanes; every lane gets the result.
template <int Lanes = warp_size, class T, class Combine>
__device__ T across_lanes(T value, Combine combine) {
#pragma unroll
  for (int offset = Lanes / 2; offset > 0; offset /= 2) {
    value = combine(value, __shfl_xor_sync(all_lanes, value, offset));
  }
  return value;
}

template <int Lanes = warp_size, class T>
__device__ T lanes_sum(T value) {
  if constexpr (Lanes == warp_size && std::is_same_v<T, int>)
    return __reduce_add_sync(all_lanes, value);
  return across_lanes<Lanes>(value, [](T a, T b) { return a + b; });
}

/// Returns the sum of the values of this lane and of those below it.
template <class T>
__device__ T running_sum(T value) {
#pragma unroll
  for (int offset = 1; offset < warp_size; offset *= 2) {
    const T before = __shfl_up_sync(all_lanes, value, offset);
    if (lane_id() >= offset) value += before;
  }
  return value;
}

template <int Lanes = warp_size, class T>
__device__ T lanes_min(T value) {
  if constexpr (Lanes == warp_size && sizeof(T) == 4) return __reduce_min_sync(all_lanes, value);
  return across_lanes<Lanes>(value, [](T a, T b) { return a < b ? a : b; });
}

template <class T>
__device__ T lanes_max(T value) {
  if constexpr (sizeof(T) == 4) return __reduce_max_sync(all_lanes, value);
  return across_lanes(value, [](T a, T b) { return a > b ? a : b; });
}

/// Finds, by bisection, a threshold with at least `least` of the warp's keys at or under it, and no
/// more than `most` unless ties force that. With fewer than `least` keys it admits them all.
///
/// `for_each_key(f)` calls `f(key)` on this lane's share of the unsigned keys.
template <class Key, class ForEachKey>
__device__ Key warp_threshold(const ForEachKey& for_each_key, int least, int most) {
  Key low = ~Key{0};
  Key end = 0;
  for_each_key([&](Key key) {
    low = key < low ? key : low;
    end = key + 1 > end ? key + 1 : end;
  });
  low = lanes_min(low);
  // A key of all ones marks an empty slot. Adding 1 wraps it to 0, so it does not raise `end`.
  end = lanes_max(end);
  Key high = end;
  while (low < high) {
    const Key middle = low + (high - low) / 2;
    int count = 0;
    for_each_key([&](Key key) { count += key <= middle; });
    count = __reduce_add_sync(all_lanes, count);
    if (count < least) {
      low = middle + 1;
    } else {
      high = middle;
      if (count <= most) break;
    }
  }
  return high == end ? ~Key{0} : high;
}

/// Returns a `for_each_key` for `warp_threshold` over the keys `key_at(0 .. count)`. Each lane
/// keeps its first `Cached` keys in registers.
template <int Cached = 2, class KeyAt>
__device__ auto cached_keys(int count, KeyAt key_at) {
  using Key = decltype(key_at(0));
  Key own[Cached];
#pragma unroll
  for (int i = 0; i < Cached; ++i) {
    const int at = i * warp_size + lane_id();
    own[i] = at < count ? key_at(at) : ~Key{0};
  }
  const bool has_more = uniform(count) > Cached * warp_size;
  return [=](auto&& take) {
#pragma unroll
    for (const Key key : own) take(key);
    if (!has_more) return;
#pragma unroll 4
    for (int i = Cached * warp_size + lane_id(); i < count; i += warp_size) take(key_at(i));
  };
}

/// Runs `warp_threshold` on `Count` keys in shared memory, which it reads into registers once.
template <int Count>
__device__ std::uint32_t threshold_among(const std::uint32_t* keys, int least, int most) {
  std::uint32_t own[Count / warp_size];
#pragma unroll
  for (int i = 0; i < Count / warp_size; ++i) own[i] = keys[i * warp_size + lane_id()];
  const auto for_each_key = [&](auto&& take) {
#pragma unroll
    for (const std::uint32_t key : own) take(key);
  };
  return warp_threshold<std::uint32_t>(for_each_key, least, most);
}

/// Returns the warp's k-th lowest key, or any later one up to the `latest`-th.
template <class ForEachKey>
__device__ std::uint32_t warp_kth(const ForEachKey& for_each_key, int k, int latest) {
  const auto threshold = warp_threshold<std::uint32_t>(for_each_key, k, latest);
  std::uint32_t kth = 0;
  for_each_key([&](std::uint32_t key) { kth = key <= threshold ? max(kth, key) : kth; });
  return lanes_max(kth);
}

/// For a large k this may return a key up to k / 32 places late, which is quicker to find.
template <class ForEachKey>
__device__ std::uint32_t warp_kth(const ForEachKey& for_each_key, int k) {
  return warp_kth(for_each_key, k, k + k / 32);
}

/// Counts the warp's keys that are at or under a limit.
template <class ForEachKey>
__device__ int warp_count(const ForEachKey& for_each_key, std::uint32_t limit) {
  int count = 0;
  for_each_key([&](std::uint32_t key) { count += key <= limit; });
  return __reduce_add_sync(all_lanes, count);
}

}  // namespace halfnn::kernels::gpu
