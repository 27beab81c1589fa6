#include "base/text.hpp"

#include <fmt/format.h>

namespace halfnn::engine {

std::string format_erased(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

}  // namespace halfnn::engine
