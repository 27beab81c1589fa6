// The library's own messages, and its reports of progress.
#pragma once

#include <utility>

#include "base/text.hpp"
#include "halfnn/log.hpp"
#include "halfnn/options.hpp"
#include "kernels/host/interrupt.hpp"

namespace halfnn::engine {

void write_log(LogLevel level, std::string_view message);

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  write_log(level, format_text(format, std::forward<Args>(args)...));
}

/// Reports progress, and lets the work be interrupted.
inline void report(const Progress& progress, std::string_view stage, std::int64_t done,
                   std::int64_t total) {
  kernels::poll_interrupt();
  if (progress) progress(stage, static_cast<double>(done) / static_cast<double>(total));
}

}  // namespace halfnn::engine
