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
  std::int64_t fields = 0;  ///< The number of fields in each row, with the skipped columns.
  int skipped_columns = 0;
  std::vector<std::string> header;
  Place body;  ///< Where the rows start, past any titles and the header.
  std::vector<std::string> warnings;

  /// Whether a line that starts as a comment is also a label and a row of numbers.
  bool could_be_row(std::string_view comment) const;

  /// Whether a line that starts as a comment is to be read as a row. That is so only where spaces
  /// separate the fields, as in GloVe's vector for the word "#".
  bool is_row(std::string_view comment) const { return delimiter == ' ' && could_be_row(comment); }
};

/// Works out a file's dialect. Where a guess could misread the file unnoticed, it refuses the file
/// and names the option that would settle the matter.
Dialect find_dialect(const File& file, const ReadOptions& options);

/// The command line's spelling of an option such as "header", for files of this role alone.
std::string flag_for(std::string_view option, Role role);

}  // namespace halfnn::datasets
