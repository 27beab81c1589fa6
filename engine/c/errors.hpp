// Turns exceptions into status codes.
#pragma once

#include <string>

#include "halfnn/error.hpp"
#include "halfnn/halfnn.h"

namespace halfnn::c {

/// Thrown when a callback asks to stop.
struct Cancelled {
  std::string message;
};

[[noreturn]] inline void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

/// Stores the message of the exception being handled, and returns its code.
halfnn_status record_failure() noexcept;

template <class Function>
halfnn_status guarded(const Function& function) noexcept {
  try {
    function();
    return HALFNN_OK;
  } catch (...) {
    return record_failure();
  }
}

}  // namespace halfnn::c
