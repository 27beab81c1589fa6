// Lays out the arrays of an operation in its scratch.
#pragma once

#include <cstdint>

#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// Hands out aligned arrays from one allocation. With no allocation it only adds up their sizes.
class Carver {
 public:
  explicit Carver(std::byte* base = nullptr) : base_(base) {}

  template <class T>
  T* take(std::int64_t count) {
    std::byte* start = base_ == nullptr ? nullptr : base_ + used_;
    used_ += round_up(count * std::int64_t{sizeof(T)}, 256);
    return reinterpret_cast<T*>(start);
  }

  std::int64_t used() const { return used_; }

 private:
  std::byte* base_;
  std::int64_t used_ = 0;
};

}  // namespace halfnn::kernels::gpu
