// Finds the first of each set of equal rows, by their hashes.
#include <cub/device/device_select.cuh>

#include "cuda/device/warp.cuh"
#include "cuda/edit/rows.hpp"
#include "cuda/runtime/calls.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 256;

/// Enters the rows' hashes in the table, with one thread for each row. A row's slot is noted in
/// `marks`, and `firsts` comes to hold the lowest row of each slot.
__global__ void enter_kernel(Rows rows, RowSet set) {
  const std::int64_t i = thread_in_grid();
  if (i >= rows.count) return;
  const auto* words = reinterpret_cast<const ulonglong2*>(rows.row(i));
  unsigned long long hash = 0;
  for (int c = 0; c < rows.stride() / sizeof *words; ++c) {
    for (const unsigned long long word : {words[c].x, words[c].y}) {
      hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
      hash = (hash ^ hash >> 32U) * 0x9e3779b97f4a7c15ULL;
      hash ^= hash >> 29U;
    }
  }
  hash >>= 1U;  // This keeps a hash from being all ones, which marks a free slot.
  std::int64_t slot = hash % set.slots;
  for (;; slot = (slot + 1) % set.slots) {
    const unsigned long long seen = atomicCAS(set.hashes + slot, ~0ULL, hash);
    if (seen == ~0ULL || seen == hash) break;
  }
  atomicMin(set.firsts + slot, static_cast<unsigned>(i));
  set.marks[i] = static_cast<int>(slot);
}

__global__ void mark_kernel(std::int64_t count, RowSet set) {
  const std::int64_t i = thread_in_grid();
  if (i < count) set.marks[i] = static_cast<int>(set.firsts[set.marks[i]] == i);
}

}  // namespace

std::int64_t RowSet::spare_for(std::int64_t rows) {
  std::size_t bytes = 0;
  check(cub::DeviceSelect::Flagged(nullptr, bytes, static_cast<std::int64_t*>(nullptr),
                                   static_cast<int*>(nullptr), static_cast<int*>(nullptr), rows),
        "finding repeated rows");
  return static_cast<std::int64_t>(bytes);
}

void keep_distinct(Rows rows, std::int64_t* numbers, RowSet set, cudaStream_t stream) {
  fill_bytes(set.hashes, 0xff, set.slots, stream);
  fill_bytes(set.firsts, 0xff, set.slots, stream);
  const auto blocks = static_cast<unsigned>(ceil_div(rows.count, threads));
  enter_kernel<<<blocks, threads, 0, stream>>>(rows, set);
  check_launch("finding repeated rows");
  mark_kernel<<<blocks, threads, 0, stream>>>(rows.count, set);
  check_launch("finding repeated rows");
  auto bytes = static_cast<std::size_t>(RowSet::spare_for(rows.count));
  check(cub::DeviceSelect::Flagged(set.spare, bytes, numbers, set.marks, set.count, rows.count,
                                   stream),
        "finding repeated rows");
}

}  // namespace halfnn::kernels::gpu
