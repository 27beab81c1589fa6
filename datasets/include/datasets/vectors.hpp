// Loads rows or queries in the narrowest type that holds them.
#pragma once

#include <cstdint>
#include <functional>
#include <variant>
#include <vector>

#include "datasets/matrix_file.hpp"

namespace halfnn::datasets {

struct Vectors {
  std::variant<std::vector<std::uint8_t>, std::vector<std::int8_t>, std::vector<float>> values;
  std::int64_t rows = 0;
  std::int64_t dim = 0;
};

/// Reads `count` rows from `first` on, block by block, telling `progress` the share done.
///
/// Whole numbers from 0 to 255 become bytes whatever the file's type, and never take more memory
/// than that. An i8 file stays i8, and anything else becomes floats. NaN or infinity is an error
/// that names the row.
Vectors load_vectors(const MatrixFile& file, std::int64_t first, std::int64_t count,
                     const std::function<void(double)>& progress = {});

}  // namespace halfnn::datasets
