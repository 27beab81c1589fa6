// Where the library's messages go.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "halfnn/export.hpp"

namespace halfnn {

enum class LogLevel : std::uint8_t { debug, info, warning };

using LogHandler = std::function<void(LogLevel level, std::string_view message)>;

/// Sends every message to `handler`, from whichever thread has one. With no handler, warnings go to
/// stderr and the rest is dropped.
HALFNN_API void set_log_handler(LogHandler handler);

}  // namespace halfnn
