// The ids that commands read from files.
#pragma once

#include <cstdint>
#include <string>

#include "frontend/common/options.hpp"

namespace halfnn::cli {

/// Logs the list's warnings.
datasets::IdList open_ids(const std::string& file);

/// Also requires one id for each of `rows`, and no id twice.
datasets::IdList open_ids_of(const datasets::Reader& rows, const std::string& file);

/// Such as "id 12 (line 3 of ids.txt)".
std::string id_text(const datasets::IdList& list, std::int64_t i);

}  // namespace halfnn::cli
