// Loads a whole matrix in a type that an index takes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "halfnn/datasets/reader.hpp"

namespace halfnn::datasets {

struct Vectors {
  std::shared_ptr<std::byte> data;
  Type type = Type::f32;  ///< u8, i8, f16, bf16 or f32.
  std::int64_t rows = 0;
  std::int64_t dim = 0;
};

/// The file's own type if an index takes it, and otherwise f32.
HALFNN_DATASETS_API Type vector_type(Type type);

/// Reads the matrix block by block, and tells `progress` the share that is done. The values get the
/// type that `vector_type` gives. If that is f32 but all values are whole numbers from 0 to 255,
/// they become u8, and never take more than a byte each in memory.
HALFNN_DATASETS_API Vectors load_vectors(const Reader& reader,
                                         const std::function<void(double)>& progress = {});

/// Returns a warning if reading the rows as `vector_type` rounds whole numbers, or moves the rows
/// by much beside the distances between them. It reads only the first rows.
HALFNN_DATASETS_API std::optional<std::string> rounding_warning(const Reader& reader);

}  // namespace halfnn::datasets
