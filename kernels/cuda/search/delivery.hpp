// Gets a search's results to the caller's buffers.
#pragma once

#include <algorithm>

#include "cuda/device/hit.hpp"
#include "cuda/edit/rows.hpp"
#include "cuda/runtime/stage_timer.hpp"
#include "cuda/runtime/workspace.hpp"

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
  void finish(Workspace& workspace, StageTimer& timer) const {
    cudaStream_t stream = workspace.stream();
    Onlooker* onlooker = task_.output.onlooker;
    if (onlooker != nullptr) onlooker->take_turn();
    const bool shows =
        onlooker != nullptr && task_.output.on_device() && direct_ && !onlooker->places.empty();
    Mailbox& mailbox = workspace.mailbox();
    if (shows) send_to_mailbox(onlooker->places, mailbox, stream);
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
  void send_to_mailbox(std::span<const std::int64_t> places, Mailbox& mailbox,
                       cudaStream_t stream) const {
    static_assert(Onlooker::most_places <= Mailbox::most_results);
    std::ranges::transform(places, mailbox.ids.begin(), [&](std::int64_t place) {
      return reinterpret_cast<std::intptr_t>(written_ + place);
    });
    gather_bytes(reinterpret_cast<const std::byte* const*>(mailbox.ids.data()), std::ssize(places),
                 sizeof(float), reinterpret_cast<std::byte*>(mailbox.distances.data()), stream);
  }

  const SearchTask& task_;
  std::int64_t values_;
  Results scratch_;
  bool direct_ = false;
  const float* written_ = nullptr;  ///< The caller's distances, at their address on the GPU.
};

}  // namespace halfnn::kernels::gpu
