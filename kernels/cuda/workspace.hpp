// The stream and scratch that one operation owns while it runs, and the pool that lends them.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include "launch.hpp"
#include "runtime.hpp"

namespace halfnn::kernels::gpu {

/// Hands out aligned arrays from one allocation. With no allocation it only adds up their sizes.
class Carver {
 public:
  explicit Carver(std::byte* base = nullptr) : base_(base) {}

  template <class T>
  T* take(std::int64_t count) {
    std::byte* start = base_ == nullptr ? nullptr : base_ + used_;
    used_ += round_up(count * std::int64_t{sizeof(T)}, 256);
    return reinterpret_cast<T*>(start);
  }

  std::int64_t used() const { return used_; }

 private:
  std::byte* base_;
  std::int64_t used_ = 0;
};

class Workspace {
 public:
  Workspace();

  cudaStream_t stream() const { return stream_.get(); }

  cudaEvent_t event() const { return event_.get(); }
  Signals* signals() const { return signals_.get(); }

  /// Calls `layout` with a Carver twice: to size the scratch, which only ever grows, and to place
  /// the arrays in it. Returns the second result. Earlier arrays become invalid.
  template <class Layout>
  auto carve(const Layout& layout) {
    Carver measure;
    layout(measure);
    Carver place(reserve(measure.used()));
    return layout(place);
  }

 private:
  std::byte* reserve(std::int64_t bytes);

  std::unique_ptr<std::remove_pointer_t<cudaStream_t>, cudaError_t (*)(cudaStream_t)> stream_;
  std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, cudaError_t (*)(cudaEvent_t)> event_;
  std::unique_ptr<Signals, cudaError_t (*)(void*)> signals_;
  Buffer scratch_;
  std::int64_t scratch_bytes_ = 0;
};

/// Lends at most `most_leases` workspaces at once, which bounds the scratch; other callers wait.
class WorkspacePool {
 public:
  static constexpr int most_leases = 4;

  /// Ending a lease waits for the work on its stream, so that after an exception too, nothing still
  /// touches the caller's memory.
  using Lease = std::unique_ptr<Workspace, std::function<void(Workspace*)>>;

  WorkspacePool() { idle_.reserve(most_leases); }

  Lease lease();

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Workspace>> idle_;
  int leased_ = 0;
};

}  // namespace halfnn::kernels::gpu
