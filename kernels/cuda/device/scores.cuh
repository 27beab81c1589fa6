// The scan's scores, of which higher is nearer. Integer scores are exact, and float scores are
// estimates.
#pragma once

#include <cfloat>
#include <climits>

#include "cuda/plan/shapes.hpp"
#include "kernels/ranking.hpp"

namespace halfnn::kernels::gpu {

/// A cost is a score mapped to an unsigned number for which lower is nearer. `least_for` turns the
/// cost of a bound back into the lowest score that passes. An absent row never reaches that score,
/// even if the cost is all ones.
template <class Score>
struct Order;

template <>
struct Order<int> {
  /// An absent row's sum starts from `absent`. At 16,384 columns, products run from -2.7e8 to
  /// 1.07e9, and no real score is under -5.4e8. So an absent row's sum neither wraps round nor
  /// reaches `lowest`.
  static constexpr int absent = -1'750'000'000;
  static constexpr int lowest = -600'000'000;
  static constexpr int unreachable = INT_MAX;

  __device__ static std::uint32_t cost(int score) { return score ^ ~sign_bit; }
  __device__ static int least_for(std::uint32_t cost) {
    return max(static_cast<int>(cost ^ ~sign_bit), lowest);
  }
};

/// An absent row may score NaN as well as `absent`, since `fmaxf` ignores NaN and no comparison
/// holds for it.
template <>
struct Order<float> {
  static constexpr float absent = -INFINITY;
  static constexpr float unreachable = NAN;

  __device__ static std::uint32_t cost(float score) { return ~ordered_bits(fmaxf(score, absent)); }
  __device__ static float least_for(std::uint32_t cost, float margin) {
    return fmaxf(__fsub_rd(from_ordered_bits(~cost), margin), -FLT_MAX);
  }
};

/// Under l2 the exact score is dot - floor(row norm / 2), and the squared distance is
/// query norm + (row norm & 1) - 2 * score. A row that scores one less than another is therefore
/// strictly farther, and a bound on the score loses no tie. Under ip the score is the product.
__device__ inline std::uint32_t exact_key(Metric metric, int query_norm, int row_norm, int score) {
  if (metric == Metric::ip) return Ranking::key_of_product(score);
  return static_cast<unsigned>(query_norm + (row_norm & 1)) - 2U * static_cast<unsigned>(score);
}

/// Returns the lowest exact score that a row can have if its key is `key` or a nearer one.
__device__ inline int least_score(Metric metric, int query_norm, std::uint32_t key) {
  if (metric == Metric::ip) return -static_cast<int>(key ^ sign_bit);
  return static_cast<int>((std::int64_t{query_norm} - key) >> 1);
}

/// `mma.sync` takes 16 rows, so a tile is four bands, and a lane has two rows in each.
inline constexpr int bands = tile_rows / 16;
inline constexpr int lane_rows = 2 * bands;

/// A lane's scores of its eight rows against two queries of an octet.
template <class Score>
struct Scores {
  Score fragments[bands][4];

  __device__ Score& of(int row, int column) { return fragments[row / 2][row % 2 * 2 + column]; }
  __device__ Score of(int row, int column) const {
    return fragments[row / 2][row % 2 * 2 + column];
  }

  __device__ Score best(int column) const {
    Score best = of(0, column);
#pragma unroll
    for (int row = 1; row < lane_rows; ++row) best = max(best, of(row, column));
    return best;
  }
};

}  // namespace halfnn::kernels::gpu
