#include "dialect.hpp"

#include <algorithm>
#include <array>
#include <locale>

#include "fail.hpp"

namespace halfnn::datasets {
namespace {

using Fields = std::vector<std::string_view>;

/// Whether the fields from `first` on are 0, 1, 2 and so on: the names that pandas gives columns.
bool counts_up(const Fields& fields, std::size_t first) {
  for (std::size_t i = first; i < fields.size(); ++i) {
    if (fields[i] != std::to_string(i - first)) return false;
  }
  return fields.size() >= first + 2;
}

/// For a line that could be the first row. `lines` is just past it.
bool is_header(const Fields& fields, char delimiter, Lines lines, const File& file) {
  const auto is_number = [&](std::string_view field) {
    return parse_number(field, delimiter).has_value();
  };
  // Names differ, but a row of missing values says NA all along.
  const bool repeats =
      fields.size() > 1 && std::ranges::count(fields, fields.front()) == std::ssize(fields);
  if (std::ranges::none_of(fields, is_number)) return !repeats;
  if (!is_number(fields.front()) && counts_up(fields, 1)) return true;
  if (!counts_up(fields, 0) || fields.size() < 3) return false;

  const std::int64_t line = lines.place().line;
  const auto following = lines.next();
  if (!following) return false;
  // A writer of floats would not have left the point out of a whole row.
  Fields next;
  split(*following, delimiter, next);
  if (std::ranges::all_of(next,
                          [](auto field) { return field.find_first_of(".,") != field.npos; })) {
    return true;
  }
  refuse(
      "{}: line {} counts 0, 1, 2, as the header of a pandas frame does; give --header to skip "
      "it, or --no-header if it is a row",
      file.name(), line);
}

/// For a line above the rows that has their delimiter but not their number of fields.
void check_widths(const Dialect& dialect, std::size_t fields, const ReadOptions& options,
                  const File& file) {
  // R's write.table gives its row labels no place in the header.
  if (dialect.header.size() + 1 == fields && !options.skip_columns) {
    refuse(
        "{}: the rows have one more field than the header; give --skip-columns 1 if they start "
        "with a label, or else --skip-columns 0",
        file.name());
  }
  if (dialect.header.size() > fields && dialect.delimiter != ' ') {
    refuse("{}: line {} has {} values, but the header names {} columns", file.name(),
           dialect.first_row->line, fields, dialect.header.size());
  }
}

int columns_to_skip(const std::vector<std::string>& header, const File& file) {
  if (header.size() < 2) return 0;
  if (header == std::vector<std::string>{"query", "rank", "id", "distance"}) return 0;
  constexpr std::array labels = {"id",  "ids",   "idx",   "index", "key",
                                 "row", "label", "class", "target"};
  for (std::size_t i = 0; i < header.size(); ++i) {
    std::string name = header[i];
    for (char& letter : name) letter = std::tolower(letter, std::locale::classic());
    const bool is_label = std::ranges::find(labels, name) != labels.end() ||
                          name.ends_with("_id") || name.starts_with("unnamed: ");
    if (!is_label) continue;
    refuse(
        "{}: column {} is named '{}', so it may be no part of the vectors; {}, or give "
        "--skip-columns 0 to keep it",
        file.name(), i + 1, header[i],
        i + 1 < header.size() ? fmt::format("give --skip-columns {}", i + 1) : "remove it");
  }
  // pandas and R give the column of row labels no name.
  return header.front().empty() ? 1 : 0;
}

}  // namespace

Dialect find_dialect(const File& file, const ReadOptions& options) {
  Dialect dialect;
  Lines lines(file, start_of_text(file));
  Fields fields;
  char header_delimiter = 0;
  bool header_due = options.header.value_or(false);
  // Titles may stand above the header, which is the last line before the numbers.
  while (const auto line = lines.next()) {
    dialect.delimiter = delimiter_of(*line);
    split(*line, dialect.delimiter, fields);
    const bool named = fields.size() > 1 && dialect.header.size() == fields.size();
    if (!std::exchange(header_due, false) &&
        (options.header || named || !is_header(fields, dialect.delimiter, lines, file))) {
      dialect.first_row = lines.place();
      break;
    }
    dialect.header.assign(fields.begin(), fields.end());
    header_delimiter = dialect.delimiter;
  }
  if (!dialect.first_row && dialect.header.size() < 2) refuse("{} holds no numbers", file.name());
  if (dialect.first_row && dialect.header.size() != fields.size()) {
    if (header_delimiter == dialect.delimiter && dialect.header.size() > 1) {
      check_widths(dialect, fields.size(), options, file);
    }
    dialect.header.clear();  // It was a title.
  }
  dialect.skipped_columns =
      options.skip_columns ? *options.skip_columns : columns_to_skip(dialect.header, file);
  return dialect;
}

}  // namespace halfnn::datasets
