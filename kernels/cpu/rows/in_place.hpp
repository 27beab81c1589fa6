// Estimates scores for a few queries, which do not repay converting the rows. It reads the rows
// where they lie, and the lanes share out their columns.
#pragma once

#include "cpu/rows/tile_estimator.hpp"

namespace halfnn::kernels::cpu {

class InPlace final : public TileEstimator {
 public:
  /// Memory delivers this many separate runs of rows nearly twice as fast as it does rows that are
  /// read side by side. So a tile takes its rows from that many parts of its entries in turn.
  static constexpr int streams = 4;
  /// Each run is prefetched this far ahead.
  static constexpr int lead_bytes = 512;

  explicit InPlace(const Batch& batch);

  /// Whether a list that so many queries probe is scanned sooner this way than through Panels.
  static bool suits(const Batch& batch, std::int64_t queries);

  /// A tile is long enough for the memory to stream, and short enough for bounds to tighten soon.
  static int tile_rows(const Batch& batch);

  int tile_rows() const override { return tile_rows(batch_); }
  void take_queries(std::span<const int> queries, const float* least) override;
  std::span<const Passer> estimate(const RowTile& tile) override;

 private:
  const Batch& batch_;
  WholeQueries queries_{};
  ArenaArray<const std::uint32_t*> words_;
  ArenaArray<const std::byte*> rows_;
  ArenaVector<float> multipliers_;
  /// Codes have no values to read in place, so a tile of them is decoded into this.
  ArenaArray<float> decoded_;
  ArenaArray<Passer> passers_;
};

}  // namespace halfnn::kernels::cpu
