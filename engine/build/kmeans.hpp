// Trains the centroids of an IVF index.
#pragma once

#include <cstdint>

#include "base/device.hpp"
#include "base/input.hpp"
#include "base/sampling.hpp"
#include "base/staging.hpp"
#include "model/centroids.hpp"

namespace halfnn::engine {

/// More training rows than this barely improve the lists.
inline constexpr std::int64_t training_rows_per_list = 256;

/// The rows to train on, in the back end's memory. Repeated rows count once: no split can part
/// them, so they would only attract centroids that stay empty.
Staging distinct_rows(const Compute& compute, OwnedMatrix sample);

/// The same for the rows with these numbers among `rows`, which are on the device and stay there.
Staging distinct_rows(const Compute& compute, const kernels::Matrix& rows,
                      std::span<const std::int64_t> numbers, kernels::Element storage);

/// Runs k-means in the frame, on distinct rows that are in random order.
///
/// There are fewer than `lists` centroids if there are fewer rows, and none in place of one. Sums
/// are integers, so `random` alone decides the result.
Centroids train_centroids(const Compute& compute, const Frame& frame, kernels::Rows rows, int lists,
                          Random& random, const Progress& progress);

}  // namespace halfnn::engine
