// Draws the figures of halfnn bench.
#pragma once

#include <string>

#include "frontend/common/options.hpp"

namespace halfnn::cli {

/// An SVG plot of queries per second against recall. The summary's text must be valid UTF-8.
std::string plot_of(const Json& summary);

}  // namespace halfnn::cli
