// A back end that fails one chosen call, as a GPU does when it runs out of memory.
#pragma once

#include <atomic>

#include "support/forwarding.hpp"

namespace halfnn::testing {

class FailingBackend final : public ForwardingBackend {
 public:
  using ForwardingBackend::ForwardingBackend;

  /// Lets `calls` more calls through, and fails the one after them.
  void fail_after(std::int64_t calls) { calls_left_ = calls; }

  /// Lets every call through again, and returns whether the chosen one was reached.
  bool recover() { return calls_left_.exchange(never) < 0; }

 private:
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  std::shared_ptr<void> enter() override {
    if (calls_left_-- == 0) throw kernels::OutOfDeviceMemory("the chosen call failed");
    return nullptr;
  }

  std::atomic<std::int64_t> calls_left_ = never;
};

}  // namespace halfnn::testing
