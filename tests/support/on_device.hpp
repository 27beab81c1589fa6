// A caller's buffer in a device's memory.
#pragma once

#include <span>
#include <vector>

#include "kernels/backend.hpp"

namespace halfnn::testing {

template <class T>
class OnDevice {
 public:
  /// The copy starts `offset` values into its allocation, so that it is aligned only as T is.
  OnDevice(kernels::Backend& backend, const std::vector<T>& values, std::size_t offset = 0)
      : memory_(backend.memory()),
        buffer_(memory_.allocate((values.size() + offset) * sizeof(T), "a test's buffer")),
        span_(reinterpret_cast<T*>(buffer_.get()) + offset, values.size()) {
    memory_.copy(span_.data(), values.data(), span_.size_bytes());
  }

  std::span<T> span() const { return span_; }

  std::vector<T> values() const {
    std::vector<T> copy(span_.size());
    memory_.copy(copy.data(), span_.data(), span_.size_bytes());
    return copy;
  }

 private:
  kernels::Memory& memory_;
  kernels::Buffer buffer_;
  std::span<T> span_;
};

}  // namespace halfnn::testing
