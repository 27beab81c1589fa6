// Checks the errors of the public API.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <halfnn/error.hpp>
#include <string_view>

namespace halfnn::testing {

inline constexpr ErrorCode invalid = ErrorCode::invalid_argument;

/// Whether `work` throws an Error with this code and these words in its message.
inline ::testing::AssertionResult fails(ErrorCode code, std::string_view words,
                                        const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == code && std::string_view(error.what()).find(words) != std::string::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure()
           << "code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace halfnn::testing
