// The two ways in which a scan estimates the scores of a tile of rows.
#pragma once

#include <span>

#include "cpu/rows/batch.hpp"

namespace halfnn::kernels::cpu {

/// The live rows among some consecutive entries of a list.
struct RowTile {
  const List& list;
  std::span<const int> places;
  bool are_consecutive;
  /// This is padded with minus infinity to a multiple of `row_block` and of `placed_block`.
  const float* biases;
};

/// Each thread has its own estimators, which hold their buffers.
class TileEstimator {
 public:
  virtual ~TileEstimator() = default;

  /// The most entries in a tile.
  virtual int tile_rows() const = 0;

  /// Sets the queries for the tiles that follow. `least` holds the lowest score that passes for
  /// each of them, which may rise between tiles. It is padded with infinity to a whole vector.
  virtual void take_queries(std::span<const int> queries, const float* least) = 0;

  /// Returns the pairs that pass, whose lanes are places among the queries. They may include rows
  /// and lanes of the padding.
  virtual std::span<const Passer> estimate(const RowTile& tile) = 0;

 protected:
  /// Writes the Frame's multiplier of each row, or 1 where bytes are multiplied as they are.
  static void gather_multipliers(const Batch& batch, const RowTile& tile, float* to) {
    if (tile.list.multipliers == nullptr) {
      std::fill_n(to, tile.places.size(), batch.in_bytes() ? 1 : batch.lists().frame.scale);
    } else {
      for (const int place : tile.places) *to++ = tile.list.multipliers[place];
    }
  }
};

}  // namespace halfnn::kernels::cpu
