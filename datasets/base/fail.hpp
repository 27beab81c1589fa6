#pragma once

#include <fmt/format.h>

#include <utility>

#include "halfnn/datasets/error.hpp"

namespace halfnn::datasets {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace halfnn::datasets
