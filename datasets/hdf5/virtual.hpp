// Checks a virtual dataset, which is a view of datasets in other files.
#pragma once

#include <vector>

#include "hdf5/library.hpp"

namespace halfnn::datasets::hdf5 {

/// Opens the sources of a virtual dataset, and refuses it if one cannot be opened. HDF5 would read
/// that part as the fill value, which would pass for data. While the handles live, HDF5 finds the
/// sources open and cannot fail on them. This warns if a part has no source at all.
std::vector<Handle> hold_sources(hid_t dataset, hid_t layout, Description& about);

}  // namespace halfnn::datasets::hdf5
