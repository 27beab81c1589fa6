// Gathers the rows that match, and the queries and hits that a search takes in another order.
#include "cuda/device/warp.cuh"
#include "cuda/plan/shapes.hpp"
#include "cuda/runtime/chain.cuh"
#include "cuda/where/runs.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = most_run_records;

/// A run's matching rows go to consecutive places, so the block writes one stretch of memory.
__global__ __launch_bounds__(threads) void gather_runs_kernel(
    const __grid_constant__ Lists from, const __grid_constant__ Conditions conditions,
    const Run* runs, const List* to, int* sizes) {
  constexpr int in_flight = 4;
  __shared__ const uint4* rows[most_run_records];
  __shared__ int count;
  __shared__ int first;
  if (threadIdx.x == 0) count = 0;
  take_turn();
  const Run run = runs[blockIdx.x];
  __syncthreads();
  const std::int64_t address =
      threadIdx.x < run.count ? conditions.match(run, threadIdx.x).address : -1;
  const int at = address < 0 ? -1 : atomicAdd(&count, 1);
  const List* source = address < 0 ? nullptr : from.table + list_in(address);
  if (at >= 0)
    rows[at] = reinterpret_cast<const uint4*>(source->rows + place_in(address) * from.stride());
  __syncthreads();
  if (threadIdx.x == 0) first = atomicAdd(sizes + run.query, count);
  __syncthreads();
  if (at >= 0) Move{*source, to[run.query], first}.copy_terms(place_in(address), at);
  if (gathers_references(from)) {
    if (at >= 0) reinterpret_cast<const uint4**>(to[run.query].rows)[first + at] = rows[at];
    return;
  }

  const auto units = static_cast<unsigned>(from.stride() / sizeof(uint4));
  const unsigned all = count * units;
  uint4* stretch = reinterpret_cast<uint4*>(to[run.query].rows + first * from.stride());
  for (unsigned start = threadIdx.x; start < all; start += in_flight * threads) {
    uint4 held[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const unsigned unit = min(start + i * threads, all - 1);
      held[i] = __ldg(rows[unit / units] + unit % units);
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (start + i * threads < all) stretch[start + i * threads] = held[i];
    }
  }
}

template <class Unit>
__global__ void pieces_kernel(const Unit* from, const std::int64_t* numbers, std::int64_t units,
                              std::int64_t all, Unit* to) {
  take_turn();
  if (const std::int64_t i = thread_in_grid(); i < all)
    to[i] = from[numbers[i / units] * units + i % units];
}

}  // namespace

void gather_runs(const Lists& from, const Conditions& conditions, std::span<const Run> runs,
                 const List* to, int* sizes, Chain chain) {
  if (runs.empty()) return;
  launch_in(chain, "gathering the matching rows", gather_runs_kernel, {std::ssize(runs), threads},
            from, conditions, runs.data(), to, sizes);
}

void take_pieces(const std::byte* from, std::span<const std::int64_t> numbers, std::int64_t bytes,
                 std::byte* to, Chain chain) {
  const auto in_units = [&]<class Unit>(Unit) {
    const std::int64_t units = bytes / std::int64_t{sizeof(Unit)};
    const std::int64_t all = units * std::ssize(numbers);
    launch_in(chain, "reordering queries", pieces_kernel<Unit>, {ceil_div(all, threads), threads},
              reinterpret_cast<const Unit*>(from), numbers.data(), units, all,
              reinterpret_cast<Unit*>(to));
  };
  const std::uintptr_t alignment =
      reinterpret_cast<std::uintptr_t>(from) | reinterpret_cast<std::uintptr_t>(to) | bytes;
  if (alignment % sizeof(uint4) == 0) return in_units(uint4{});
  alignment % sizeof(int) == 0 ? in_units(int{}) : in_units(char{});
}

}  // namespace halfnn::kernels::gpu
