// Tells when an index would be quicker if it were trained again, and in what shape.
#pragma once

#include <optional>
#include <string_view>

#include "update/rewriting.hpp"

namespace halfnn::engine {

struct Training {
  Shape shape;
  std::string_view cause;  ///< Completes the sentence "the index is trained again, because".
};

/// Looks only at the number of rows, of which the last update has just `added` some.
std::optional<Training> training_for_growth(const Snapshot& snapshot, std::int64_t added);

/// Looks at the sizes of the lists and at the curves.
std::optional<Training> training_for_drift(const Snapshot& snapshot);

/// Fits a frame to a sample of the rows, and compares it with the index's own.
std::optional<Training> training_for_frame(const Snapshot& snapshot);

/// Whether the index is exact only because it was small when it was built.
bool has_outgrown_its_kind(const Snapshot& snapshot);

}  // namespace halfnn::engine
