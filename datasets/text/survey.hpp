// The first pass over the rows of a text file, which counts them and notes what looks amiss.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "text/dialect.hpp"

namespace halfnn::datasets {

struct Survey {
  static constexpr std::int64_t rows_per_mark = 1024;

  std::int64_t rows = 0;
  std::vector<Place> marks;  ///< Where every `rows_per_mark`-th row starts.
  std::vector<std::string> warnings;
  std::string rounded;  ///< Names the first whole number that a double cannot hold, if any.
};

/// Counts the rows. Refuses a file whose rows differ in width or mix decimal points and commas.
Survey survey_rows(const File& file, const Dialect& dialect, const ReadOptions& options);

}  // namespace halfnn::datasets
