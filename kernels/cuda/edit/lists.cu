// Edits lists: moves their rows, computes their terms, writes tombstones, and finds the rows that a
// filter allows.
//
// Blocks go across the lists in x and along them in y.
#include <algorithm>

#include "cuda/device/direct.cuh"
#include "cuda/edit/lists.hpp"
#include "cuda/runtime/calls.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 256;

/// `per_block` entries are enough work for one block.
dim3 grid_for(int lists, int longest, int per_block) {
  return dim3(lists,
              std::min(ceil_div(longest, per_block), std::clamp((1 << 16) / lists, 1, 4096)));
}

__device__ std::int64_t first_along() { return blockIdx.y * threads + threadIdx.x; }
__device__ int step_along() { return gridDim.y * threads; }

__global__ void move_kernel(const Move* moves, std::int64_t stride) {
  const Move move = moves[blockIdx.x];
  for (std::int64_t i = first_along() / lanes_per_row; i < move.from.size;
       i += step_along() / lanes_per_row) {
    const int place = move.from.place_of(static_cast<int>(i));
    const auto* from = reinterpret_cast<const uint4*>(move.from.rows + place * stride);
    auto* to = reinterpret_cast<uint4*>(move.to.rows + (move.at + i) * stride);
    for (int c = part_of_row(); c < stride / sizeof(uint4); c += lanes_per_row) to[c] = from[c];
    if (part_of_row() == 0) move.copy_terms(place, static_cast<int>(i));
  }
}

__global__ void terms_kernel(const __grid_constant__ Lists lists) {
  const List list = lists.table[blockIdx.x];
  for (std::int64_t i = first_along() / lanes_per_row; i - lane_id() / lanes_per_row < list.size;
       i += step_along() / lanes_per_row) {
    write_terms(StoredRow::at(lists, list, i < list.size ? i : -1), list, i);
  }
}

__global__ void tombstone_kernel(const TombstoneRun* runs) {
  const TombstoneRun run = runs[blockIdx.x];
  for (std::int64_t i = first_along(); i < run.count; i += step_along()) {
    run.first[i] = run.value;
  }
}

__global__ void filter_kernel(Lists lists, IdSet allowed, std::int32_t* const* places,
                              std::int32_t* counts) {
  const List list = lists.table[blockIdx.x];
  for (std::int64_t i = first_along(); i - lane_id() < list.size; i += step_along()) {
    const auto place = static_cast<int>(i);
    const bool kept = i < list.size && allowed.contains(list.ids[i]) && list.place_of(place) >= 0;
    const unsigned keeping = __ballot_sync(all_lanes, kept);
    int at = 0;
    if (lane_id() == 0 && keeping != 0) at = atomicAdd(counts + blockIdx.x, __popc(keeping));
    at = __shfl_sync(all_lanes, at, 0) + lanes_before(keeping);
    if (kept && places != nullptr) places[blockIdx.x][at] = place;
  }
}

}  // namespace

void move_rows(const Move* moves, int count, int longest, std::int64_t stride,
               cudaStream_t stream) {
  move_kernel<<<grid_for(count, longest, threads), threads, 0, stream>>>(moves, stride);
  check_launch("moving rows");
}

void compute_terms(Lists lists, cudaStream_t stream) {
  terms_kernel<<<grid_for(lists.count, lists.longest, threads), threads, 0, stream>>>(lists);
  check_launch("computing the rows' terms");
}

void write_tombstones(const TombstoneRun* runs, int count, int longest, cudaStream_t stream) {
  tombstone_kernel<<<grid_for(count, longest, 8 * threads), threads, 0, stream>>>(runs);
  check_launch("removing rows");
}

void filter_rows(Lists lists, IdSet allowed, std::int32_t* const* places, std::int32_t* counts,
                 cudaStream_t stream) {
  filter_kernel<<<grid_for(lists.count, lists.longest, 4 * threads), threads, 0, stream>>>(
      lists, allowed, places, counts);
  check_launch("filtering rows");
}

}  // namespace halfnn::kernels::gpu
