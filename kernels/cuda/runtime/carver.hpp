// Lays out the arrays of an operation in its scratch.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// Hands out aligned arrays from one allocation. With no allocation it only adds up their sizes.
class Carver {
 public:
  static constexpr int gap_bytes = 256;

  /// Unless `gaps` is null, a gap is left after each array, and its offset is added there.
  explicit Carver(std::byte* base = nullptr, std::vector<std::int64_t>* gaps = nullptr)
      : base_(base), gaps_(gaps) {}

  template <class T>
  T* take(std::int64_t count) {
    std::byte* start = base_ == nullptr ? nullptr : base_ + extent();
    const std::int64_t bytes = count * std::int64_t{sizeof(T)};
    // Kernels may write an array in whole units of 16 bytes.
    if (gaps_ != nullptr) gaps_->push_back(extent() + round_up(bytes, 16));
    used_ += round_up(bytes, 256);
    return reinterpret_cast<T*>(start);
  }

  std::int64_t used() const { return used_; }
  /// The bytes of the arrays and the gaps together.
  std::int64_t extent() const {
    return used_ + (gaps_ == nullptr ? 0 : std::ssize(*gaps_) * gap_bytes);
  }

 private:
  std::byte* base_;
  std::vector<std::int64_t>* gaps_;
  std::int64_t used_ = 0;
};

}  // namespace halfnn::kernels::gpu
