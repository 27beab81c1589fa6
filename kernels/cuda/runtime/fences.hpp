// Finds writes past the end of an array in scratch. A sanitizer cannot see most of those, because
// the arrays share one allocation.
#pragma once

#include <vector>

#include "cuda/runtime/calls.hpp"
#include "cuda/runtime/carver.hpp"
#include "kernels/cuda.hpp"

namespace halfnn::kernels::gpu {

/// The marked gaps that follow the arrays of one layout. Without an alarm there are none.
class Fences {
 public:
  explicit Fences(OverrunAlarm alarm) : alarm_(alarm) {}

  /// Returns a Carver whose gaps the next call of `mark` takes.
  Carver carver(std::byte* base) {
    gaps_.clear();
    return Carver(base, alarm_ == nullptr ? nullptr : &gaps_);
  }

  /// Enqueues filling the gaps with a mark.
  void mark(std::byte* base, cudaStream_t stream);

  bool are_marked() const { return marked_ != nullptr; }

  /// Waits for the stream if any gaps are marked, and raises the alarm for each that has changed.
  void check(cudaStream_t stream);

 private:
  OverrunAlarm alarm_;
  std::vector<std::int64_t> gaps_;
  std::byte* marked_ = nullptr;  ///< The scratch whose gaps have yet to be checked.
};

}  // namespace halfnn::kernels::gpu
