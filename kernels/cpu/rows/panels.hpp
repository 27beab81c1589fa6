// Estimates scores for many queries. It converts each tile of rows once, and gives each query a
// lane of a Panel.
#pragma once

#include "cpu/rows/tile_estimator.hpp"

namespace halfnn::kernels::cpu {

class Panels final : public TileEstimator {
 public:
  explicit Panels(const Batch& batch);

  /// A tile of rows stays in the first-level cache, while the queries stream past it from the
  /// second.
  static int tile_rows(const Batch& batch);

  int tile_rows() const override { return tile_rows(batch_); }
  void take_queries(std::span<const int> queries, const float* least) override;
  std::span<const Passer> estimate(const RowTile& tile) override;

 private:
  void load_bytes(const RowTile& tile);
  void load_floats(const RowTile& tile);

  const Batch& batch_;
  Estimator estimator_;
  ArenaVector<Panel> panels_;
  ArenaVector<std::uint32_t> panel_words_;
  ArenaVector<std::int32_t> starts_;
  ArenaVector<std::uint32_t> tile_words_;
  ArenaVector<float> framed_;
  ArenaVector<float> multipliers_;
  ArenaArray<Passer> passers_;
};

}  // namespace halfnn::kernels::cpu
