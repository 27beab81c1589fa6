#include "cuda/runtime/workspace.hpp"

#include <exception>
#include <utility>

namespace halfnn::kernels::gpu {

Workspace::Workspace(bool urgent, OverrunAlarm on_overrun)
    : stream_(make_stream(urgent)),
      event_(make_event(cudaEventDisableTiming)),
      mailbox_(nullptr, cudaFreeHost),
      arrivals_(allocate(Arrivals::most_bytes, "scratch")),
      fences_(on_overrun) {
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
  if (idle_.empty()) idle_.push_back(std::make_unique<Workspace>(urgent_, on_overrun_));
  Workspace* workspace = idle_.back().release();
  idle_.pop_back();
  ++leased_;
  return {workspace, [this](Workspace* returned) {
            if (std::uncaught_exceptions() > 0)
              release_on(ordinal_, [&] { cudaStreamSynchronize(returned->stream()); });
            if (returned->fences().are_marked())
              release_on(ordinal_, [&] { returned->fences().check(returned->stream()); });
            const std::lock_guard guard(mutex_);
            idle_.emplace_back(returned);
            --leased_;
            returned_.notify_one();
          }};
}

}  // namespace halfnn::kernels::gpu
