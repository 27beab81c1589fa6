// The order of hits, and how one becomes a result.
#pragma once

#include <math_constants.h>

#include "launch.hpp"

namespace halfnn::kernels::gpu {

/// Ids compare as unsigned, so the placeholder id -1 follows every row at its distance.
struct Nearer {
  __device__ bool operator()(const Hit& a, const Hit& b) const {
    if (a.distance != b.distance) return a.distance < b.distance;
    return static_cast<std::uint64_t>(a.id) < static_cast<std::uint64_t>(b.id);
  }
};

__device__ inline Hit placeholder(std::uint32_t query, std::uint32_t distance = ~0U) {
  return {query, distance, -1};
}

__device__ inline void write_result(const Results& results, int query, int place, const Hit& hit) {
  const double squared = results.float_ranked ? double{__uint_as_float(hit.distance)}
                                              : static_cast<double>(hit.distance);
  const auto distance = static_cast<float>(results.take_root ? sqrt(squared) : squared);
  const std::int64_t at = std::int64_t{query} * results.k + place;
  results.ids[at] = hit.id;
  results.distances[at] = hit.id < 0 ? CUDART_INF_F : distance;
}

}  // namespace halfnn::kernels::gpu
