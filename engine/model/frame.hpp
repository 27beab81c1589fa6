// Fits the frame of an index to its rows, and holds it in a back end's memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "halfnn/options.hpp"
#include "kernels/backend.hpp"

namespace halfnn::engine {

/// Rows enough to fit a frame to.
inline constexpr std::int64_t frame_sample_rows = 1024;

/// Any frame gives true results. A fitting one makes them quick to find.
class Frame {
 public:
  /// `offsets` holds one value per column.
  Frame(kernels::Backend& backend, Metric metric, float scale, std::vector<float> offsets);

  /// Centres on the median and scales by a high quantile of length, so outliers move neither.
  static Frame fit(kernels::Backend& backend, Metric metric, const kernels::Matrix& sample);

  const kernels::Frame& view() const { return view_; }
  const std::vector<float>& offsets() const { return offsets_; }
  int dim() const { return static_cast<int>(offsets_.size()); }
  std::int64_t memory_bytes() const { return 2 * sizeof(float) * kernels::padded_dim(dim()); }

  /// Writes row `i` in the frame, clamped to half's range.
  void place(const kernels::Matrix& rows, std::int64_t i, std::span<float> to) const;

  /// False for a placed row that is well longer than nearly all that a frame was fitted to.
  static bool is_typical(std::span<const float> placed);

 private:
  std::vector<float> offsets_;
  kernels::Buffer memory_;
  kernels::Frame view_;
};

}  // namespace halfnn::engine
