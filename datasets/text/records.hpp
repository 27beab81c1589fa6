// Reads text a record at a time. libcsv cuts each record into fields.
#pragma once

#include <csv.h>

#include <cstdint>
#include <functional>
#include <optional>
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

/// A record is a line, and any further lines that a quoted field takes up. Lines that are blank,
/// hold only delimiters, or start with a # and a space are skipped.
class Records {
 public:
  /// Is called at each line that is about to be skipped, and says whether to stop there after all.
  using Keep = std::function<bool()>;

  Records(const File& file, Place start);
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;
  ~Records() { csv_free(&parser_); }

  /// Moves to the next record, and returns false at the file's end. A record that has a quote must
  /// be split before this is called again, since only that finds its end.
  bool next(const Keep& keep = {});

  /// The record's fields, without the spaces around each and without empty fields at the end. In a
  /// line that breaks CSV's rules of quoting, a quote is a character like any other, as it is among
  /// GloVe's words.
  Fields& split(char delimiter);

  /// Splits the record as `split` does, on its first line alone and with no quoting.
  Fields& split_plainly(char delimiter);

  /// The first of tab, semicolon, comma and space that the record has outside quotes.
  char first_delimiter();

  const File& file() const { return file_; }
  /// The record's first line.
  const std::string& line() const { return line_; }
  /// The number of fields that the last split found, with the empty ones at the end.
  std::size_t width() const { return ends_.size(); }
  bool spans_lines() const { return next_.line > second_line_.line; }
  Place place() const { return place_; }
  /// Where the part of the file that has not yet been read starts.
  Place rest() const { return next_; }

 private:
  std::optional<std::string_view> read_line();
  void start(char delimiter, bool quoting);
  bool feed(std::string_view text);
  Fields& collect();
  static void end_field(void* text, std::size_t size, void* self);

  const File& file_;
  Place place_;
  Place second_line_;
  Place next_;
  std::string buffer_;
  std::int64_t buffer_offset_;
  std::string line_;

  csv_parser parser_{};
  bool quoting_ = true;
  bool ended_ = true;
  std::string text_;               ///< The fields, one after another.
  std::vector<std::size_t> ends_;  ///< Where each field ends in `text_`.
  Fields fields_;
};

}  // namespace halfnn::datasets
