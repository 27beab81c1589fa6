// Opens one matrix of an HDF5 file.
#pragma once

#include "hdf5/catalog.hpp"

namespace halfnn::datasets::hdf5 {

/// `info` is what the catalog, which is that of `file`, says of the matrix.
SourcePointer open_matrix(const Catalog& catalog, const std::filesystem::path& file,
                          const MatrixInfo& info, const ReadOptions& options);

}  // namespace halfnn::datasets::hdf5
