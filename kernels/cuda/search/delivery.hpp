// Gets a search's results to the caller's buffers.
#pragma once

#include <algorithm>

#include "cuda/device/hit.hpp"
#include "cuda/runtime/stage_timer.hpp"
#include "cuda/runtime/workspace.hpp"
#include "cuda/select/selection.hpp"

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
    written_ = results.distances = static_cast<float*>(distances);
  }

  /// Returns once the results written so far are in the caller's buffers.
  void finish(Mailbox& mailbox, Chain chain, StageTimer& timer) const {
    cudaStream_t stream = chain.stream;
    Onlooker* onlooker = task_.output.onlooker;
    if (onlooker != nullptr) onlooker->take_turn();
    const bool shows =
        onlooker != nullptr && task_.output.on_device() && direct_ && !onlooker->places.empty();
    if (shows) {
      static_assert(Onlooker::most_places <= Mailbox::most_results);
      std::ranges::copy(onlooker->places, mailbox.ids.begin());
      peek(written_, mailbox.ids.data(), static_cast<int>(onlooker->places.size()),
           mailbox.distances.data(), chain);
    }
    if (!direct_) {
      timer.start("download");
      copy(task_.output.ids, scratch_.ids, values_, stream);
      copy(task_.output.distances, scratch_.distances, values_, stream);
    }
    timer.stop();
    wait(stream);
    if (shows)
      onlooker->distances.assign(mailbox.distances.begin(),
                                 mailbox.distances.begin() + onlooker->places.size());
  }

 private:
  const SearchTask& task_;
  std::int64_t values_;
  Results scratch_;
  bool direct_ = false;
  const float* written_ = nullptr;  ///< The caller's distances, at their address on the GPU.
};

}  // namespace halfnn::kernels::gpu
