#include "cuda/runtime/workspace.hpp"

#include <algorithm>
#include <cstring>
#include <exception>
#include <utility>

#include "kernels/host/parallel.hpp"
#include "cuda/plan/knob.hpp"

namespace halfnn::kernels::gpu {

Workspace::Workspace(bool urgent)
    : stream_(make_stream(urgent)),
      event_(make_event(cudaEventDisableTiming)),
      mailbox_(nullptr, cudaFreeHost),
      arrivals_(allocate(Arrivals::most_bytes, "scratch")) {
  fill_bytes(arrivals_.get(), 0, Arrivals::most_bytes, stream());
  void* mailbox = nullptr;
  check(cudaHostAlloc(&mailbox, sizeof(Mailbox), cudaHostAllocMapped), "pinning host memory");
  mailbox_.reset(static_cast<Mailbox*>(mailbox));
}

int* Workspace::counters(std::int64_t count) {
  if (count > counter_count_) {
    counters_ = allocate(count * std::int64_t{sizeof(int)}, "scratch");
    counter_count_ = count;
    counters_dirty_ = true;
  }
  auto* counters = reinterpret_cast<int*>(counters_.get());
  if (std::exchange(counters_dirty_, true)) fill_bytes(counters, 0, counter_count_, stream());
  return counters;
}

void Workspace::upload(std::byte* to, const std::byte* from, std::int64_t bytes, int threads) {
  constexpr std::int64_t fewest_bytes = 2 << 20;
  constexpr std::int64_t staging_bytes = 16 << 20;
  const auto piece_bytes = static_cast<std::int64_t>(knob("PIECE", 512 << 10));
  const auto most_threads = static_cast<int>(knob("UPT", 8));
  if (bytes < fewest_bytes || threads < 2 || device_address(const_cast<std::byte*>(from), bytes) != nullptr)
    return copy_bytes(to, from, bytes, stream());
  if (!staging_) {
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, staging_bytes, cudaHostAllocDefault), "pinning host memory");
    staging_.reset(memory);
  }
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "choosing the GPU");
  auto* staging = static_cast<std::byte*>(staging_.get());
  for (std::int64_t done = 0; done < bytes; done += staging_bytes) {
    wait(stream());
    parallel_for(std::min(threads, most_threads), std::min(staging_bytes, bytes - done), piece_bytes,
                 [&](std::int64_t first, std::int64_t last) {
                   std::memcpy(staging + first, from + done + first, last - first);
                   const DeviceScope scope(ordinal);
                   copy_bytes(to + done + first, staging + first, last - first, stream());
                 });
  }
}

std::byte* Workspace::reserve(std::int64_t bytes) {
  if (bytes > scratch_bytes_) {
    // Growing waits for the whole GPU, so small sizes grow in steps.
    constexpr std::int64_t step = 8 << 20;
    if (scratch_bytes_ > 0 && bytes < 8 * step) bytes = round_up(bytes, step);
    // The old scratch is freed first, so that the old and the new need not fit together.
    scratch_.reset();
    scratch_bytes_ = 0;
    scratch_ = allocate(bytes, "scratch");
    scratch_bytes_ = bytes;
  }
  return scratch_.get();
}

WorkspacePool::Lease WorkspacePool::lease() {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return leased_ < most_leases_; });
  if (idle_.empty()) idle_.push_back(std::make_unique<Workspace>(urgent_));
  Workspace* workspace = idle_.back().release();
  idle_.pop_back();
  ++leased_;
  return {workspace, [this](Workspace* returned) {
            if (std::uncaught_exceptions() > 0) cudaStreamSynchronize(returned->stream());
            const std::lock_guard guard(mutex_);
            idle_.emplace_back(returned);
            --leased_;
            returned_.notify_one();
          }};
}

}  // namespace halfnn::kernels::gpu
