// Checks a build's options, and makes the choices that they leave open.
#pragma once

#include <optional>

#include "build/codec_training.hpp"
#include "halfnn/options.hpp"

namespace halfnn::engine {

/// Below this many rows, scanning every row costs little more than choosing lists would.
inline constexpr std::int64_t fewest_rows_for_lists = 50'000;

void require_list_count(std::int64_t lists);

/// Checks the options that bear on the kind, and returns the kind to build, never `automatic`.
Kind choose_kind(std::int64_t rows, const BuildOptions& options);

/// The codes that the index is to have beside its rows, if any.
std::optional<CodeRequest> choose_codes(Kind kind, int dim, const BuildOptions& options);

/// The number of lists for this many rows. `scans_bytes` tells whether searches multiply bytes.
std::int64_t default_lists(std::int64_t rows, bool scans_bytes);

}  // namespace halfnn::engine
