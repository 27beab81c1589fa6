#pragma once

#include <stdexcept>

/// Marks what the shared library exports.
#define HALFNN_DATASETS_API __attribute__((visibility("default")))

namespace halfnn::datasets {

/// A file cannot be read or written, or does not hold what was asked for. Where a choice would
/// settle it, the message names the command line's flag, which is also a field of the options.
struct HALFNN_DATASETS_API Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A value does not fit the type that it was to be read as.
struct HALFNN_DATASETS_API ValueLost : Error {
  using Error::Error;
};

}  // namespace halfnn::datasets
