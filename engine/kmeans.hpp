// Trains the centroids of an IVF index.
#pragma once

#include <cstdint>

#include "centroids.hpp"
#include "device.hpp"
#include "input.hpp"
#include "sampling.hpp"

namespace halfnn::engine {

/// More training rows than this barely improve the lists.
inline constexpr std::int64_t training_rows_per_list = 256;

/// Runs k-means in the frame, on rows that are in random order.
///
/// Repeated rows count once: no split can part them, so they would only attract centroids that stay
/// empty. There are fewer than `lists` centroids if there are fewer distinct rows, and none in
/// place of one. Sums are integers, so `random` alone decides the result.
Centroids train_centroids(const Compute& compute, const Frame& frame, OwnedMatrix sample, int lists,
                          Random& random, const Progress& progress);

}  // namespace halfnn::engine
