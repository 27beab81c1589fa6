// The ids that commands read from files.
#pragma once

#include <cstdint>
#include <string>

#include "frontend/common/options.hpp"

namespace halfnn::cli {

/// Reads a file of ids, and logs its warnings.
datasets::IdList open_ids(const std::string& file);

/// Reads a file that must hold one id for each of `rows`, and no id twice.
datasets::IdList open_ids_of(const datasets::Reader& rows, const std::string& file);

/// Names entry `i` for a message, such as "id 12 (line 3 of ids.txt)".
std::string id_text(const datasets::IdList& list, std::int64_t i);

}  // namespace halfnn::cli
