// The CPU's inner loops, compiled once for each instruction set.
#pragma once

#include <cstdint>

#include "kernels/cpu.hpp"

namespace halfnn::kernels::cpu {

/// The scorer takes this many queries at a time.
inline constexpr int query_block = 4;

struct InnerLoops {
  const char* name;

  /// Scores `count` queries (a multiple of `query_block`; in the table's frame, `padded_dim` values
  /// each) against every centroid. `scores` holds `pitch()` values per query.
  void (*score_centroids)(const float* queries, int count, const CentroidTable& table,
                          float* scores);

  /// Squared distances from one query to `count` rows, all `width` elements wide.
  void (*u8_distances)(const std::uint8_t* query, const std::uint8_t* rows, int count, int width,
                       std::uint32_t* distances);
  void (*f32_distances)(const float* query, const std::uint8_t* rows, int count, int width,
                        float* distances);
};

const InnerLoops& inner_loops(Simd simd);

}  // namespace halfnn::kernels::cpu
