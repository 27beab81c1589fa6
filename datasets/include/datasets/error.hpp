#pragma once

#include <stdexcept>

namespace halfnn::datasets {

/// A file cannot be read or written, or does not hold what was asked for.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace halfnn::datasets
