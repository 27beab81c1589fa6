// Checks a virtual dataset, which is a view of datasets in other files.
#pragma once

#include <filesystem>

#include "hdf5/library.hpp"

namespace halfnn::datasets::hdf5 {

/// Refuses a virtual dataset if one of its sources is missing, since HDF5 would read that part as
/// the fill value, which would pass for data. Warns if a part has no source at all. `file` is the
/// file that holds the dataset.
void check_sources(hid_t dataset, hid_t layout, const std::filesystem::path& file,
                   Description& about);

}  // namespace halfnn::datasets::hdf5
