// Checks the errors of the public API.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <halfnn/halfnn.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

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

inline std::vector<std::string> messages_of(LogLevel wanted, const std::function<void()>& work) {
  std::vector<std::string> messages;
  set_log_handler([&](LogLevel level, std::string_view message) {
    if (level == wanted) messages.emplace_back(message);
  });
  const std::shared_ptr<void> restore(nullptr, [](void* /*none*/) { set_log_handler({}); });
  work();
  return messages;
}

inline std::vector<std::string> warnings_of(const std::function<void()>& work) {
  return messages_of(LogLevel::warning, work);
}

/// How many of the messages that `work` logs at the level of information have these words.
inline std::int64_t times_told(std::string_view words, const std::function<void()>& work) {
  return std::ranges::count_if(messages_of(LogLevel::info, work), [&](const std::string& message) {
    return message.find(words) != std::string::npos;
  });
}

/// Whether `work` logs just one warning, with these words in it.
inline ::testing::AssertionResult warns_once(std::string_view words,
                                             const std::function<void()>& work) {
  const std::vector<std::string> warnings = warnings_of(work);
  return ::testing::AssertionResult(warnings.size() == 1 &&
                                    warnings[0].find(words) != std::string::npos)
         << ::testing::PrintToString(warnings);
}

}  // namespace halfnn::testing
