// Brings vectors into the rotated frame of a BitCode, and back.
#pragma once

#include "cpu/loops/simd.hpp"

namespace halfnn::kernels::cpu {

/// Undoes `rotate`.
void rotate_back(const BitCode& code, float* values, float* spare);

/// Frames and rotates one vector at a time. Each thread has its own Rotator, which holds its
/// buffers.
class Rotator {
 public:
  Rotator(const Lists& codes, const InnerLoops& loops);

  /// Both write `width` values to `to`, and return the squared length of the vector as given.
  /// `query` throws QueryNotFinite.
  double row(const std::byte* vector, Element element, float* to);
  double query(const std::byte* vector, Element element, float* to);

 private:
  double read(const std::byte* vector, Element element);
  void write(float multiplier, const float* offsets, float* to);

  const Lists& codes_;
  const InnerLoops& loops_;
  ArenaVector<float> values_;
  ArenaVector<float> spare_;
};

}  // namespace halfnn::kernels::cpu
