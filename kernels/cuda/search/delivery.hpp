// Gets a search's results to the caller's buffers.
#pragma once

#include "cuda/launch.hpp"
#include "cuda/runtime/stage_timer.hpp"

namespace halfnn::kernels::gpu {

/// Kernels write to pinned and device memory themselves, so the bus is busy while they select.
class Delivery {
 public:
  /// Redirects `results` from scratch to the task's buffers, where it can.
  Delivery(const SearchTask& task, Results& results)
      : task_(task), values_(task.queries.count * task.k), scratch_(results) {
    void* ids = device_address(task.ids, values_ * std::int64_t{sizeof *task.ids});
    void* distances = device_address(task.distances, values_ * std::int64_t{sizeof(float)});
    direct_ = ids != nullptr && distances != nullptr;
    if (!direct_) return;
    results.ids = static_cast<std::int64_t*>(ids);
    results.distances = static_cast<float*>(distances);
  }

  /// Returns once the results so far are there.
  void finish(cudaStream_t stream, StageTimer& timer) const {
    if (!direct_) {
      timer.start("download");
      copy(task_.ids, scratch_.ids, values_, stream);
      copy(task_.distances, scratch_.distances, values_, stream);
    }
    timer.stop();
    wait(stream);
  }

 private:
  const SearchTask& task_;
  std::int64_t values_;
  Results scratch_;
  bool direct_ = false;
};

}  // namespace halfnn::kernels::gpu
