// The stream and scratch that one operation owns while it runs, and the pool that lends them.
#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/runtime/carver.hpp"
#include "cuda/runtime/fences.hpp"
#include "cuda/runtime/runtime.hpp"
#include "cuda/runtime/signals.hpp"
#include "cuda/runtime/staging.hpp"

namespace halfnn::kernels::gpu {

/// Host memory that kernels read and write, so that a small batch needs no copies.
struct Mailbox {
  static constexpr int most_results = 1 << 14;

  Signals signals;
  alignas(256) std::array<std::int64_t, most_results> ids;
  std::array<float, most_results> distances;
  std::array<std::byte, 512 << 10> queries;
};

class Workspace {
 public:
  Workspace(bool urgent, OverrunAlarm on_overrun);

  cudaStream_t stream() const { return stream_.get(); }

  cudaEvent_t event() const { return event_.get(); }
  Signals* signals() const { return &mailbox_->signals; }
  Mailbox& mailbox() const { return *mailbox_; }
  Fences& fences() { return fences_; }
  Staging& staging() { return staging_; }
  /// The pinned memory that a Parcel is packed in.
  Staging& parcels() { return parcels_; }

  /// Returns the Arrivals of a new batch. Its number is new, so no mark needs clearing.
  Arrivals next_arrivals() {
    return {reinterpret_cast<std::uint64_t*>(arrivals_.get()), ++batches_};
  }

  /// Returns counters that are zero when the stream's next kernel starts. Clearing them is skipped
  /// if their last user reported, through `counters_are_zero`, that it left them at zero.
  int* counters(std::int64_t count);
  void counters_are_zero() { counters_dirty_ = false; }

  /// Calls `layout` with a Carver twice: to size the scratch, which only ever grows, and to place
  /// the arrays in it. Returns the second result. Earlier arrays become invalid.
  template <class Layout>
  auto carve(const Layout& layout) {
    fences_.check(stream());
    Carver sizing = fences_.carver(nullptr);
    layout(sizing);
    std::byte* base = reserve(sizing.extent());
    Carver place = fences_.carver(base);
    auto arrays = layout(place);
    fences_.mark(base, stream());
    return arrays;
  }

 private:
  std::byte* reserve(std::int64_t bytes);

  Owned<cudaStream_t> stream_;
  Owned<cudaEvent_t> event_;
  std::unique_ptr<Mailbox, cudaError_t (*)(void*)> mailbox_;
  Staging staging_;
  Staging parcels_;
  Buffer arrivals_;
  std::uint64_t batches_ = 0;
  Buffer counters_;
  std::int64_t counter_count_ = 0;
  bool counters_dirty_ = true;
  Buffer scratch_;
  std::int64_t scratch_bytes_ = 0;
  Fences fences_;
};

/// Lends at most `most_leases` workspaces at once, which bounds the scratch; other callers wait.
class WorkspacePool {
 public:
  /// If an exception ends a lease, the lease waits for the work on its stream, so that nothing
  /// still touches the caller's memory. Otherwise the holder must wait for the stream before the
  /// lease ends.
  using Lease = std::unique_ptr<Workspace, std::function<void(Workspace*)>>;

  WorkspacePool(int ordinal, int most_leases, bool urgent, OverrunAlarm on_overrun)
      : ordinal_(ordinal), most_leases_(most_leases), urgent_(urgent), on_overrun_(on_overrun) {
    idle_.reserve(most_leases);
  }
  WorkspacePool(const WorkspacePool&) = delete;
  WorkspacePool& operator=(const WorkspacePool&) = delete;
  ~WorkspacePool() {
    if (!idle_.empty()) release_on(ordinal_, [&] { idle_.clear(); });
  }

  Lease lease();

 private:
  int ordinal_;
  int most_leases_;
  bool urgent_;
  OverrunAlarm on_overrun_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Workspace>> idle_;
  int leased_ = 0;
};

}  // namespace halfnn::kernels::gpu
