#include "cuda/runtime/staging.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <mutex>
#include <vector>

#include "kernels/host/parallel.hpp"

namespace halfnn::kernels::gpu {
namespace {

/// More threads than this add nothing to the rate at which memory is copied.
constexpr int most_threads = 8;
constexpr std::int64_t piece_bytes = 256 << 10;
constexpr std::int64_t fewest_part_bytes = 2 << 20;

/// Fills memory that only the GPU will read. Stores that pass by the cache need not fetch it first.
void stage(std::byte* to, const std::byte* from, std::int64_t bytes) {
  std::int64_t done = 0;
#ifdef __SSE2__
  constexpr std::int64_t width = sizeof(__m128i);
  if (reinterpret_cast<std::uintptr_t>(to) % width == 0) {
    for (; done + width <= bytes; done += width) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
    }
    _mm_sfence();
  }
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

void Staging::upload(std::byte* to, const Matrix& from, int threads, cudaStream_t stream,
                     std::int64_t row_step, const OnArrival& on_arrival) {
  const std::int64_t row_bytes = from.row_bytes();
  const std::int64_t bytes = from.count * row_bytes;
  if (bytes < fewest_part_bytes || from.device != nullptr) {
    copy_bytes(to, from.row(0), bytes, stream);
    if (on_arrival) on_arrival(0, from.count);
    return;
  }
  if (!copies_) {
    copied_ = make_event(cudaEventDisableTiming);
    copies_ = make_stream();
  }
  wait(stream);
  const auto send = [&](const std::byte* source, std::int64_t first, std::int64_t count) {
    copy_bytes(to + first * row_bytes, source, count * row_bytes, copies_.get());
    check(cudaEventRecord(copied_.get(), copies_.get()), "marking a stream");
    check(cudaStreamWaitEvent(stream, copied_.get()), "ordering streams");
    if (on_arrival) on_arrival(first, count);
  };
  const std::int64_t part_rows = std::min(
      round_up(ceil_div(fewest_part_bytes, row_bytes), row_step), most_bytes / 4 / row_bytes);
  if (device_address(const_cast<std::byte*>(from.row(0)), bytes) != nullptr) {
    for (std::int64_t first = 0; first < from.count; first += part_rows)
      send(from.row(first), first, std::min(part_rows, from.count - first));
    return;
  }

  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "choosing the GPU");
  const std::int64_t part_bytes = part_rows * row_bytes;
  const std::int64_t round_rows = most_bytes / part_bytes * part_rows;
  std::byte* staged = reserve(std::min(from.count, round_rows) * row_bytes);
  std::mutex sending;
  for (std::int64_t done = 0; done < from.count; done += round_rows) {
    if (done > 0) wait(copies_.get());
    const std::int64_t rows = std::min(round_rows, from.count - done);
    const std::int64_t pieces = ceil_div(part_bytes, piece_bytes);
    std::vector<std::atomic<int>> pieces_staged(ceil_div(rows, part_rows));
    // The thread that stages the last piece of a part sends the part.
    parallel_for(std::min(threads, most_threads), std::ssize(pieces_staged) * pieces, 1,
                 [&](std::int64_t piece, std::int64_t /*end*/) {
                   const std::int64_t first = piece / pieces * part_rows;
                   const std::int64_t count = std::min(part_rows, rows - first);
                   const auto start_of = [&](std::int64_t i) {
                     return first * row_bytes + std::min(i * piece_bytes, count * row_bytes);
                   };
                   const std::int64_t start = start_of(piece % pieces);
                   stage(staged + start, from.row(done) + start,
                         start_of(piece % pieces + 1) - start);
                   if (++pieces_staged[piece / pieces] < pieces) return;
                   const std::lock_guard lock(sending);
                   const DeviceScope scope(ordinal);
                   send(staged + start_of(0), done + first, count);
                 });
  }
}

std::byte* Staging::reserve(std::int64_t bytes) {
  if (bytes > pinned_bytes_) {
    if (copies_) wait(copies_.get());
    pinned_.reset();
    pinned_bytes_ = 0;
    const std::size_t size = std::bit_ceil(static_cast<std::size_t>(bytes));
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, size, cudaHostAllocMapped), "pinning host memory");
    pinned_.reset(memory);
    pinned_bytes_ = static_cast<std::int64_t>(size);
  }
  return static_cast<std::byte*>(pinned_.get());
}

void Staging::carry(void* to, const void* from, std::int64_t bytes, int threads) {
  parallel_for(bytes < fewest_part_bytes ? 1 : std::min(threads, most_threads), bytes, piece_bytes,
               [&](std::int64_t first, std::int64_t last) {
                 std::memcpy(static_cast<std::byte*>(to) + first,
                             static_cast<const std::byte*>(from) + first, last - first);
               });
}

}  // namespace halfnn::kernels::gpu
