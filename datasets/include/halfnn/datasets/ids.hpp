// Reads a list of ids, each exactly as it was written.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "halfnn/datasets/error.hpp"

namespace halfnn::datasets {

struct HALFNN_DATASETS_API IdList {
  std::string name;
  std::vector<std::int64_t> ids;      ///< In the file's order, with any repeats. None is negative.
  std::vector<std::int64_t> lines{};  ///< The line number of each id, if the file is text.
  std::vector<std::string> warnings{};

  /// Where the file has `ids[i]`: "line 7" of text, or "row 6" of an array.
  std::string place_of(std::int64_t i) const;
};

/// `location` is text with one id per line, or an array of one row or column; in HDF5 its usual
/// name is `ids`. An empty file is an empty list. An id that may have been rounded is an error.
HALFNN_DATASETS_API IdList read_ids(const std::string& location);

}  // namespace halfnn::datasets
