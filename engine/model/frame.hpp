// Fits the frame of an index to its rows, and holds it in a back end's memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "halfnn/options.hpp"
#include "kernels/backend.hpp"

namespace halfnn::engine {

/// The number of sampled rows that a frame is fitted to.
inline constexpr std::int64_t frame_sample_rows = 1024;

kernels::Metric metric_for(Metric metric);

/// Owns a kernels::Frame, which centres and scales vectors for half precision. Results are correct
/// with any frame, but searches are quicker with one that fits the rows.
class Frame {
 public:
  /// `offsets` holds one value per column.
  Frame(kernels::Backend& backend, Metric metric, float scale, std::vector<float> offsets);

  /// Centres on the median and scales by a high quantile of length, so outliers move neither.
  static Frame fit(kernels::Backend& backend, Metric metric, const kernels::Matrix& sample);

  const kernels::Frame& view() const { return view_; }
  const std::vector<float>& offsets() const { return offsets_; }
  int dim() const { return static_cast<int>(offsets_.size()); }
  /// The number of values in a framed row, and so in a centroid.
  int columns() const { return kernels::centroid_columns(view_.metric, dim()); }
  std::int64_t memory_bytes() const { return 2 * sizeof(float) * kernels::padded_dim(dim()); }

  /// Writes the `columns()` of row `i` in the frame, clamped to half's range. Under hamming the
  /// rows must be u8.
  void place(const kernels::Matrix& rows, std::int64_t i, std::span<float> to) const;

  /// Takes a row that `place` wrote, and returns false if it is clearly longer than nearly all the
  /// rows that the frame was fitted to.
  static bool is_typical(std::span<const float> placed);

  /// Whether row `i` is so long in the frame that, if it is one of many, the frame no longer fits.
  bool is_far_out(const kernels::Matrix& rows, std::int64_t i) const;

  /// Whether this frame serves about as well as `fitted` for the rows that `fitted` was fitted to.
  bool serves_as(const Frame& fitted) const;

 private:
  std::vector<float> offsets_;
  kernels::Buffer memory_;
  kernels::Frame view_;
};

}  // namespace halfnn::engine
