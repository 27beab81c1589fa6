// Reads a sparse matrix as a dense one, a window at a time.
#pragma once

#include "base/source.hpp"

namespace halfnn::datasets {

/// Whether the values are grouped by row, as in CSR, or by column, as in CSC.
enum class Compression : std::uint8_t { rows, columns };

/// The three one-dimensional arrays of a compressed sparse matrix.
struct SparseParts {
  SourcePointer starts;   ///< Where each group's values start, and where the last ends.
  SourcePointer indices;  ///< Each value's place within its group.
  SourcePointer values;
  Compression compression;
};

/// `about` has the matrix's shape, and the type of its values. Values in the same place are added.
SourcePointer densify(Description about, const SparseParts& parts);

}  // namespace halfnn::datasets
