// Works out from its first lines how a text file is laid out.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "halfnn/datasets/reader.hpp"
#include "text/lines.hpp"

namespace halfnn::datasets {

struct Dialect {
  char delimiter = ',';
  std::int64_t fields = 0;  ///< Of each row, the skipped ones included.
  int skipped_columns = 0;
  std::vector<std::string> header;
  Place body;  ///< Past the titles and the header.
  std::vector<std::string> warnings;

  /// Whether a line that starts as a comment is also a label and a row of numbers.
  bool could_be_row(std::string_view comment) const;

  /// Such a line is a row where spaces part the fields, as in GloVe's vector for the word "#".
  bool is_row(std::string_view comment) const { return delimiter == ' ' && could_be_row(comment); }
};

/// Refuses, naming the option that would settle it, where a guess could be a silent misread.
Dialect find_dialect(const File& file, const ReadOptions& options);

/// The command line's spelling of an option such as "header", for files of this role alone.
std::string flag_for(std::string_view option, Role role);

}  // namespace halfnn::datasets
