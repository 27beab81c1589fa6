// Gets a search's results to the caller's buffers.
#pragma once

#include "cuda/device/hit.hpp"
#include "cuda/runtime/stage_timer.hpp"

namespace halfnn::kernels::gpu {

/// Kernels write to pinned and device memory themselves, so the bus is busy while they select.
class Delivery {
 public:
  /// Redirects `results` from scratch to the task's buffers, where it can.
  Delivery(const SearchTask& task, Results& results)
      : task_(task), values_(task.queries.count * task.k), scratch_(results) {
    void* ids = device_address(task.output.ids, values_ * std::int64_t{sizeof *task.output.ids});
    void* distances = device_address(task.output.distances, values_ * std::int64_t{sizeof(float)});
    direct_ = ids != nullptr && distances != nullptr;
    if (!direct_) return;
    results.ids = static_cast<std::int64_t*>(ids);
    results.distances = static_cast<float*>(distances);
  }

  /// Returns once the results written so far are in the caller's buffers.
  void finish(cudaStream_t stream, StageTimer& timer) const {
    if (!direct_) {
      timer.start("download");
      copy(task_.output.ids, scratch_.ids, values_, stream);
      copy(task_.output.distances, scratch_.distances, values_, stream);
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
