// Times the stages of a search with events on its stream.
#pragma once

#include <string_view>
#include <vector>

#include "runtime.hpp"

namespace halfnn::kernels::gpu {

/// Does nothing without a profile.
class StageTimer {
 public:
  StageTimer(Profile* profile, cudaStream_t stream) : profile_(profile), stream_(stream) {
    finished("");
  }

  /// The work enqueued since the last call belongs to `stage`.
  void finished(std::string_view stage) {
    if (profile_ == nullptr) return;
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "timing a stage");
    marks_.push_back({stage, {event, cudaEventDestroy}});
    check(cudaEventRecord(event, stream_), "timing a stage");
  }

  /// Waits for the stream and adds the times to the profile.
  void report() {
    if (profile_ == nullptr) return;
    wait(stream_);
    for (std::size_t i = 1; i < marks_.size(); ++i) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, marks_[i - 1].event.get(), marks_[i].event.get()),
            "timing a stage");
      profile_->add(marks_[i].stage, milliseconds / 1e3);
    }
  }

 private:
  struct Mark {
    std::string_view stage;
    Owned<cudaEvent_t> event;
  };

  Profile* profile_;
  cudaStream_t stream_;
  std::vector<Mark> marks_;
};

}  // namespace halfnn::kernels::gpu
