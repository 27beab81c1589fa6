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
  /// Redirects `results` from scratch to the task's buffers where it can, or else to the mailbox.
  Delivery(const SearchTask& task, Results& results, Mailbox& mailbox)
      : task_(task), values_(task.queries.count * task.k), scratch_(results), mailbox_(mailbox) {
    // Copying a few results on the host is quicker than asking where the buffers lie.
    constexpr std::int64_t always_mailed = 2048;
    if (task.output.on_device() || values_ > always_mailed) {
      void* ids = device_address(task.output.ids, values_ * std::int64_t{sizeof *task.output.ids});
      void* distances = device_address(task.output.distances, values_ * std::int64_t{sizeof(float)});
      if (ids != nullptr && distances != nullptr) {
        route_ = Route::direct;
        results.ids = static_cast<std::int64_t*>(ids);
        written_ = results.distances = static_cast<float*>(distances);
        return;
      }
    }
    if (task.output.on_device() || values_ > Mailbox::most_results) return;
    route_ = Route::mailed;
    results.ids = mailbox.ids.data();
    results.distances = mailbox.distances.data();
  }

  /// Returns once the results written so far are in the caller's buffers.
  void finish(Chain chain, StageTimer& timer) const {
    cudaStream_t stream = chain.stream;
    Onlooker* onlooker = task_.output.onlooker;
    if (onlooker != nullptr) onlooker->take_turn();
    const bool shows =
        onlooker != nullptr && task_.output.on_device() && route_ == Route::direct && !onlooker->places.empty();
    if (shows) {
      static_assert(Onlooker::most_places <= Mailbox::most_results);
      std::ranges::copy(onlooker->places, mailbox_.ids.begin());
      peek(written_, mailbox_.ids.data(), static_cast<int>(onlooker->places.size()),
           mailbox_.distances.data(), chain);
    }
    if (route_ == Route::copied) {
      timer.start("download");
      copy(task_.output.ids, scratch_.ids, values_, stream);
      copy(task_.output.distances, scratch_.distances, values_, stream);
    }
    timer.stop();
    wait(stream);
    if (route_ == Route::mailed) {
      std::copy_n(mailbox_.ids.begin(), values_, task_.output.ids);
      std::copy_n(mailbox_.distances.begin(), values_, task_.output.distances);
    }
    if (shows)
      onlooker->distances.assign(mailbox_.distances.begin(),
                                 mailbox_.distances.begin() + onlooker->places.size());
  }

 private:
  enum class Route : std::uint8_t { copied, mailed, direct };

  const SearchTask& task_;
  std::int64_t values_;
  Results scratch_;
  Mailbox& mailbox_;
  Route route_ = Route::copied;
  const float* written_ = nullptr;  ///< The caller's distances, at their address on the GPU.
};

}  // namespace halfnn::kernels::gpu
