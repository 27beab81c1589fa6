// Cuts text into lines, fields and numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "file.hpp"

namespace halfnn::datasets {

struct Place {
  std::int64_t offset = 0;
  std::int64_t line = 1;
};

/// Past any byte-order mark. Refuses a file that is not UTF-8.
Place start_of_text(const File& file);

/// The lines that hold something: not those that are blank, only delimiters, or start with "# ".
class Lines {
 public:
  Lines(const File& file, Place start) : file_(file), next_(start), buffer_offset_(start.offset) {}

  /// Valid until the next call.
  std::optional<std::string_view> next();

  /// Where the line that was last returned starts.
  Place place() const { return place_; }

 private:
  std::optional<std::string_view> next_of_any_kind();

  const File& file_;
  Place place_;
  Place next_;
  std::string buffer_;
  std::int64_t buffer_offset_;
};

/// A tab, a semicolon, a comma or a space: the first of these that the line has outside quotes.
char delimiter_of(std::string_view line);

/// Drops the spaces and quotes round each field, and the empty fields at the end.
void split(std::string_view line, char delimiter, std::vector<std::string_view>& fields);

/// Where the delimiter is a semicolon, a comma is a decimal mark.
std::optional<double> parse_number(std::string_view field, char delimiter);

}  // namespace halfnn::datasets
