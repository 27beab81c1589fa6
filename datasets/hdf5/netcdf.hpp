// The attributes in which netCDF's conventions say what a dataset's numbers stand for.
#pragma once

#include <vector>

#include "hdf5/library.hpp"

namespace halfnn::datasets::hdf5 {

struct Packing {
  double scale = 1;
  double offset = 0;
  bool is_unsigned = false;     ///< Whether signed integers stand for unsigned ones.
  std::vector<double> missing;  ///< The stored values that stand for no value.

  bool is_scaled() const { return scale != 1 || offset != 0; }
};

Packing packing_of(hid_t dataset, std::string_view doing);

/// Returns a source of the values that the stored ones stand for. Reading a missing one is an
/// error.
SourcePointer unpack(SourcePointer stored, const Packing& packing);

}  // namespace halfnn::datasets::hdf5
