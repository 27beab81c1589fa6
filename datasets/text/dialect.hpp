// Works out from its first lines how a text file is laid out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "halfnn/datasets/reader.hpp"
#include "lines.hpp"

namespace halfnn::datasets {

struct Dialect {
  char delimiter = ',';
  int skipped_columns = 0;
  std::vector<std::string> header;
  std::optional<Place> first_row;  ///< Nothing if the file is only a header.
};

/// Refuses, naming the option that would settle it, where a guess could be a silent misread.
Dialect find_dialect(const File& file, const ReadOptions& options);

}  // namespace halfnn::datasets
