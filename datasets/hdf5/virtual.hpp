// Checks a virtual dataset, which is a view of datasets in other files.
#pragma once

#include <filesystem>

#include "hdf5/library.hpp"

namespace halfnn::datasets::hdf5 {

/// HDF5 reads a source that it cannot find as the fill value, which would pass for data. Refuses
/// that, and warns of a part that has no source. `file` holds the dataset.
void check_sources(hid_t dataset, hid_t layout, const std::filesystem::path& file,
                   Description& about);

}  // namespace halfnn::datasets::hdf5
