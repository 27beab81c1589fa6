#include "workspace.hpp"

namespace halfnn::kernels::gpu {

Workspace::Workspace()
    : stream_(nullptr, cudaStreamDestroy),
      event_(nullptr, cudaEventDestroy),
      signals_(nullptr, cudaFreeHost) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  stream_.reset(stream);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  event_.reset(event);
  void* signals = nullptr;
  check(cudaHostAlloc(&signals, sizeof(Signals), cudaHostAllocMapped), "pinning host memory");
  signals_.reset(static_cast<Signals*>(signals));
}

std::byte* Workspace::reserve(std::int64_t bytes) {
  if (bytes > scratch_bytes_) {
    scratch_.reset();  // First, so that the old and the new need not fit together.
    scratch_bytes_ = 0;
    scratch_ = allocate(bytes, "scratch");
    scratch_bytes_ = bytes;
  }
  return scratch_.get();
}

WorkspacePool::Lease WorkspacePool::lease() {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return leased_ < most_leases; });
  if (idle_.empty()) idle_.push_back(std::make_unique<Workspace>());
  Workspace* workspace = idle_.back().release();
  idle_.pop_back();
  ++leased_;
  return {workspace, [this](Workspace* returned) {
            cudaStreamSynchronize(returned->stream());
            const std::lock_guard guard(mutex_);
            idle_.emplace_back(returned);
            --leased_;
            returned_.notify_one();
          }};
}

}  // namespace halfnn::kernels::gpu
