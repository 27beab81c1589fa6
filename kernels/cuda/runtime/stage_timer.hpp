// Names the stages of the GPU's work for profilers, and times those of a search.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include <optional>
#include <string_view>
#include <vector>

#include "cuda/runtime/runtime.hpp"
#include "kernels/searcher.hpp"

namespace halfnn::kernels::gpu {

/// An NVTX range in the domain "halfnn". With no profiler attached it costs a branch.
class Range {
 public:
  explicit Range(const char* name) {
    nvtxEventAttributes_t attributes{};
    attributes.version = NVTX_VERSION;
    attributes.size = sizeof attributes;
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = name;
    nvtxDomainRangePushEx(domain(), &attributes);
  }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() { nvtxDomainRangePop(domain()); }

 private:
  static nvtxDomainHandle_t domain() {
    static auto* const handle = nvtxDomainCreateA("halfnn");
    return handle;
  }
};

/// Gives each stage a range and, if there is a profile, a time from events on the stream.
class StageTimer {
 public:
  StageTimer(Profile* profile, cudaStream_t stream) : profile_(profile), stream_(stream) {}

  /// The work enqueued from now to the next call belongs to `stage`, which is a literal.
  void start(const char* stage) {
    range_.emplace(stage);
    mark(stage);
  }

  /// Ends the current stage. Work that is enqueued before the next `start` is not timed.
  void stop() {
    range_.reset();
    mark("");
  }

  /// Waits for the stream and adds the times to the profile. The last stage must have been stopped.
  void report() {
    if (profile_ == nullptr) return;
    wait(stream_);
    for (std::size_t i = 0; i + 1 < marks_.size(); ++i) {
      if (marks_[i].stage.empty()) continue;
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, marks_[i].event.get(), marks_[i + 1].event.get()),
            "timing a stage");
      profile_->add(marks_[i].stage, milliseconds / 1e3);
    }
  }

 private:
  struct Mark {
    std::string_view stage;
    Owned<cudaEvent_t> event;
  };

  void mark(std::string_view stage) {
    if (profile_ == nullptr) return;
    marks_.push_back({stage, make_event(cudaEventDefault)});
    check(cudaEventRecord(marks_.back().event.get(), stream_), "timing a stage");
  }

  Profile* profile_;
  cudaStream_t stream_;
  std::optional<Range> range_;
  std::vector<Mark> marks_;
};

}  // namespace halfnn::kernels::gpu
