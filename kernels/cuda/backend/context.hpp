// What the parts of the CUDA back end share: one GPU, its memory pool and its workspaces.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "cuda/plan/gpu.hpp"
#include "cuda/runtime/memory_pool.hpp"
#include "cuda/runtime/stage_timer.hpp"
#include "cuda/runtime/workspace.hpp"

namespace halfnn::kernels::gpu {

class Context {
 public:
  /// Throws DeviceError if this library has no code for the GPU.
  Context(int ordinal, const CudaTuning& overrides);

  int ordinal() const { return ordinal_; }
  const std::string& name() const { return name_; }
  const Gpu& gpu() const { return gpu_; }
  /// Returns the GPU's description, with its scratch limit lowered to what the task allows.
  Gpu gpu_for(const SearchTask& task) const {
    Gpu gpu = gpu_;
    gpu.overrides.scratch_bytes = std::min(gpu.overrides.scratch_bytes, task.scratch_bytes);
    return gpu;
  }
  /// Whether the GPU has no memory of its own, and uses the host's.
  bool is_integrated() const { return is_integrated_; }
  MemoryPool& pool() const { return *pool_; }

  WorkspacePool::Lease lease_for_search() { return searches_.lease(); }

  /// Runs an operation other than a search on this GPU, in a leased workspace, and waits for it.
  template <class Operation>
  void run(const char* name, const Operation& operation) {
    const Range range(name);
    const DeviceScope scope(ordinal_);
    const auto workspace = chores_.lease();
    operation(*workspace, workspace->stream());
    wait(workspace->stream());
  }

 private:
  int ordinal_;
  std::string name_;
  Gpu gpu_;
  bool is_integrated_ = false;
  std::shared_ptr<MemoryPool> pool_;
  // The two pools are separate, so that updates neither queue behind searches nor hold them up.
  WorkspacePool searches_;
  WorkspacePool chores_;
};

/// How many rows to take at once, so that an operation's scratch stays at about 64 MiB.
inline std::int64_t rows_per_chore(std::int64_t rows, std::int64_t bytes_each) {
  return std::min(rows, std::max<std::int64_t>(1, (std::int64_t{64} << 20) / bytes_each));
}

/// Enqueues copying `values` to the workspace's scratch, and returns their address there. Arrays
/// that were carved from the scratch earlier become invalid.
template <class T>
std::remove_const_t<T>* carried(Workspace& workspace, std::span<T> values) {
  auto* held = workspace.carve(
      [&](Carver& carver) { return carver.take<std::remove_const_t<T>>(std::ssize(values)); });
  copy(held, values.data(), std::ssize(values), workspace.stream());
  return held;
}

}  // namespace halfnn::kernels::gpu
