// Unpacks gzip chunks on several threads. HDF5 itself uses one, and is slow to place narrow chunks.
#pragma once

#include <cstddef>

#include "hdf5/library.hpp"

namespace halfnn::datasets::hdf5 {

/// A matrix of a plain type whose only filters are deflate, and perhaps shuffle before it.
struct Deflated {
  hid_t dataset;
  const Description& about;
  bool shuffled;
  int threads;
};

/// Reads a window, and leaves its values in the file's byte order. Returns false if any chunk is
/// missing, damaged or stored another way. The caller then lets HDF5 read the window or say why
/// not.
bool inflate_window(const Deflated& matrix, const Window& window, std::byte* to);

}  // namespace halfnn::datasets::hdf5
