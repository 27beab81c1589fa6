// Made-up uint8 vectors with the structure that makes real ones searchable.
#pragma once

#include <cstdint>
#include <vector>

#include "halfnn/datasets/error.hpp"

namespace halfnn::datasets {

/// Overlapping clusters in a space of few dimensions, spread over `dim` columns with some noise.
/// The rows are independent, so any of them can serve as queries for the rest.
HALFNN_DATASETS_API std::vector<std::uint8_t> clustered_rows(std::int64_t rows, std::int64_t dim,
                                                             std::uint64_t seed);

}  // namespace halfnn::datasets
