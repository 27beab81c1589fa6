// Formats messages. Only text.cpp compiles the formatting itself, which is slow to compile.
#pragma once

#include <fmt/core.h>

#include <string>

namespace halfnn::engine {

std::string format_erased(fmt::string_view format, fmt::format_args arguments);

template <class... Args>
std::string format_text(fmt::format_string<Args...> format, Args&&... args) {
#if FMT_VERSION >= 100000
  return format_erased(format.get(), fmt::make_format_args(args...));
#else
  return format_erased(format, fmt::make_format_args(args...));
#endif
}

}  // namespace halfnn::engine
