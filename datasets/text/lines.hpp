// Cuts text into lines, fields and numbers.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace halfnn::datasets {

using Fields = std::vector<std::string_view>;

struct Place {
  std::int64_t offset = 0;
  std::int64_t line = 1;
};

/// Where the text starts, past any byte-order mark. Refuses a file that is not UTF-8.
Place start_of_text(const File& file);

/// Reads a file line by line. It skips lines that are blank, hold only delimiters, or start with "#
/// ".
class Lines {
 public:
  /// Sees each line that is about to be skipped, and says whether to return it after all.
  using Keep = std::function<bool(std::string_view)>;

  Lines(const File& file, Place start) : file_(file), next_(start), buffer_offset_(start.offset) {}

  /// Returns the next line, which stays valid until the next call, or nothing at the file's end.
  std::optional<std::string_view> next(const Keep& keep = {});

  /// Where the line that was last returned starts.
  Place place() const { return place_; }

  /// Where the part of the file that has not yet been read starts.
  Place rest() const { return next_; }

 private:
  std::optional<std::string_view> next_of_any_kind();

  const File& file_;
  Place place_;
  Place next_;
  std::string buffer_;
  std::int64_t buffer_offset_;
};

/// What may separate fields, from the least to the most likely to occur within one.
inline constexpr std::array delimiters = {'\t', ';', ',', ' '};

/// The first of the `delimiters` that the line has outside quotes.
char delimiter_of(std::string_view line);

/// Splits a line into fields. Drops the spaces and quotes around each, and empty fields at the end.
void split(std::string_view line, char delimiter, Fields& fields);

/// Parses a field as a number. Where the delimiter is a semicolon, a comma is a decimal mark.
std::optional<double> parse_number(std::string_view field, char delimiter);
bool all_numbers(std::span<const std::string_view> fields, char delimiter);

/// Whether the field is how programs write a number that is missing or could not be worked out.
bool is_failed_value(std::string_view field);

}  // namespace halfnn::datasets
