#include "text/dialect.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include "base/fail.hpp"
#include "halfnn/datasets/results.hpp"

namespace halfnn::datasets {
namespace {

/// The fields of a line of this many bytes take too much memory to split it just for a look.
constexpr std::size_t long_line = 1 << 20;

/// Returns 0 if the fields count 0, 1, 2 and so on, 1 if they count 1, 2, 3, and otherwise nothing.
std::optional<int> count_start(std::span<const std::string_view> fields) {
  for (const int start : {0, 1}) {
    int next = start;
    const auto follows = [&](std::string_view field) { return field == std::to_string(next++); };
    if (fields.size() >= 2 && std::ranges::all_of(fields, follows)) return start;
  }
  return std::nullopt;
}

bool names_labels(std::string_view column) {
  constexpr std::array labels = {"id",  "ids",   "idx",   "index",  "key",
                                 "row", "label", "class", "target", "query"};
  const std::string name = lower_case(column);
  return std::ranges::find(labels, name) != labels.end() || name.ends_with("_id") ||
         name.starts_with("unnamed: ");
}

class DialectFinder {
 public:
  DialectFinder(const File& file, const ReadOptions& options)
      : file_(file), options_(options), lines_(file, start_of_text(file)) {}

  Dialect find() && {
    const bool has_rows = pass_headings();
    if (!has_rows && dialect_.header.size() < 2) refuse("{} holds no numbers", file_.name());
    dialect_.fields = has_rows ? std::ssize(fields_) : std::ssize(dialect_.header);
    if (std::ssize(dialect_.header) != dialect_.fields) {
      if (header_delimiter_ == dialect_.delimiter && dialect_.header.size() > 1) check_widths();
      dialect_.header.clear();  // The line that was taken for the header was only a title.
    }
    warn_of_dropped_row();
    dialect_.skipped_columns = options_.skip_columns ? *options_.skip_columns : columns_to_skip();
    return std::move(dialect_);
  }

 private:
  /// Titles may stand above the header, which is the last line before the numbers. Returns whether
  /// there is a first row, and leaves its fields in `fields_`.
  bool pass_headings() {
    dialect_.body = lines_.rest();
    const auto keep_comment = [&](std::string_view line) {
      if (line.starts_with('#')) comment_ = line.substr(1);
      return false;
    };
    for (bool first = true; const auto line = lines_.next(keep_comment); first = false) {
      dialect_.delimiter = delimiter_of(*line);
      refuse_if_too_wide(*line);
      refuse_label_of_several_lines(*line);
      dialect_.delimiter = agreed_delimiter(*line).value_or(dialect_.delimiter);
      split(*line, dialect_.delimiter, fields_);
      if (!is_heading(first)) return true;
      dialect_.header.assign(fields_.begin(), fields_.end());
      dialect_.body = lines_.rest();
      header_delimiter_ = dialect_.delimiter;
      header_line_ = lines_.place().line;
    }
    return false;
  }

  /// The first delimiter that cuts this line and the next few into equally many fields. A label may
  /// hold another one, as GloVe's first word is a comma. A title agrees with no line below it.
  std::optional<char> agreed_delimiter(std::string_view line) const {
    constexpr int sampled_lines = 8;
    Fields fields;
    for (const char delimiter : delimiters) {
      split(line, delimiter, fields);
      const std::size_t width = fields.size();
      if (width < 2) continue;
      if (delimiter != dialect_.delimiter && !parse_number(fields.back(), delimiter)) continue;
      Lines ahead = lines_;
      bool agree = true;
      for (int i = 0; i < sampled_lines && agree; ++i) {
        const auto next = ahead.next();
        if (!next || next->size() >= long_line) break;
        split(*next, delimiter, fields);
        agree = fields.size() == width;
      }
      if (agree) return delimiter;
    }
    return std::nullopt;
  }

  /// Counts the fields of a long line without splitting it.
  void refuse_if_too_wide(std::string_view line) const {
    if (options_.most_columns == 0 || options_.transpose || line.size() < long_line) return;
    std::int64_t values = 1 - options_.skip_columns.value_or(1);
    for (std::size_t i = 1; i < line.size(); ++i) {
      values +=
          static_cast<int>(line[i - 1] == dialect_.delimiter && line[i] != dialect_.delimiter);
    }
    if (values <= options_.most_columns) return;
    refuse(
        "{}: line {} has about {} values, but a vector can have at most {}; if each column is a "
        "vector, give {}",
        file_.name(), lines_.place().line, values, options_.most_columns, flag("transpose"));
  }

  /// Each line of a quoted label would pass for a title, and the first row would go with the last.
  void refuse_label_of_several_lines(std::string_view line) {
    if (std::ranges::count(line, '"') % 2 == 0) return;
    const std::int64_t opened = std::exchange(open_quote_line_, 0);
    if (opened == 0) {
      open_quote_line_ = lines_.place().line;
      return;
    }
    const std::string_view rest = line.substr(line.rfind('"') + 1);
    const char delimiter = delimiter_of(rest);
    Fields fields;
    split(rest, delimiter, fields);
    if (fields.empty() || !parse_number(fields.back(), delimiter)) return;
    refuse("{}: line {} opens a quote that it does not close; a field cannot span lines",
           file_.name(), opened);
  }

  bool is_heading(bool first) {
    if (options_.header && (first || !*options_.header)) return *options_.header;
    if (fields_.size() > 1 && dialect_.header.size() == fields_.size()) return false;
    const std::span<const std::string_view> fields(fields_);
    if (options_.header) {
      const auto unlabelled =
          fields.subspan(std::min<std::size_t>(options_.skip_columns.value_or(0), fields.size()));
      return !all_numbers(unlabelled, dialect_.delimiter) || count_start(fields) == 0;
    }
    const auto is_number = [&](std::string_view field) {
      return parse_number(field, dialect_.delimiter).has_value();
    };
    if (std::ranges::none_of(fields, is_number)) {
      // The names in a header differ, whereas a row of missing values may repeat "?" throughout.
      const bool repeats =
          fields.size() > 1 && std::ranges::count(fields, fields.front()) == std::ssize(fields);
      const auto is_value = [](std::string_view field) {
        const bool list = field.starts_with('[') && field.find_first_of("-.0123456789") <= 2;
        return list || is_failed_value(field) || parse_number(field, ';');
      };
      return !repeats && !std::ranges::all_of(fields, is_value);
    }
    if (!is_number(fields.front())) return count_start(fields.subspan(1)) == 0;
    return count_start(fields) && counting_is_header();
  }

  /// Whether a line that counts up is a header. pandas names its columns 0, 1, 2 and people name
  /// them 1, 2, 3, but a row of data can hold those numbers too.
  bool counting_is_header() {
    Lines ahead = lines_;
    const auto following = ahead.next();
    if (!following) return false;
    Fields next;
    split(*following, dialect_.delimiter, next);
    // If the next line is all floats, its writer would have put decimal points in this row too.
    const bool above_floats = std::ranges::all_of(
        next, [](std::string_view field) { return field.find_first_of(".,") != field.npos; });
    const bool as_pandas = fields_.front() == "0";
    if (as_pandas && above_floats) return true;
    if (as_pandas && fields_.size() >= 3) {
      refuse(
          "{}: line {} counts 0, 1, 2, as the header of a pandas frame does; give {} to skip it, "
          "or {} if it is a row",
          file_.name(), lines_.place().line, flag("header"), flag("no-header"));
    }
    if (as_pandas || above_floats) {
      dialect_.warnings.push_back(
          fmt::format("{}: line {} counts up, and was read as a row; give {} if it names columns",
                      file_.name(), lines_.place().line, flag("header")));
    }
    return false;
  }

  /// Warns if the skipped header looks like a row. One --header flag serves every file of a
  /// command, and some of those files may have no header.
  void warn_of_dropped_row() {
    const Fields names(dialect_.header.begin(), dialect_.header.end());
    if (names.empty() || count_start(names) || !all_numbers(names, dialect_.delimiter)) return;
    dialect_.warnings.push_back(
        fmt::format("{}: line {} holds only numbers, and was skipped as the header; {} keeps it",
                    file_.name(), header_line_, flag("no-header")));
  }

  /// Checks a header that has the same delimiter as the rows, but another number of fields.
  void check_widths() const {
    // R's write.table gives its row labels no place in the header.
    if (dialect_.header.size() + 1 == fields_.size() && !options_.skip_columns) {
      refuse(
          "{0}: the rows have one more field than the header; give {1} 1 if they start with a "
          "label, or else {1} 0",
          file_.name(), flag("skip-columns"));
    }
    if (dialect_.header.size() > fields_.size() && dialect_.delimiter != ' ') {
      refuse("{}: line {} has {} values, but the header names {} columns", file_.name(),
             lines_.place().line, fields_.size(), dialect_.header.size());
    }
  }

  int columns_to_skip() const {
    Fields names(dialect_.header.begin(), dialect_.header.end());
    // numpy writes its header as a comment.
    if (names.empty()) split(comment_, dialect_.delimiter, names);
    if (names.size() < 2 || std::ssize(names) != dialect_.fields ||
        std::ranges::equal(names, result_columns)) {
      return 0;
    }
    const auto column = std::ranges::find_if(names, names_labels) - names.begin() + 1;
    if (column <= dialect_.fields) {
      refuse(
          "{}: column {} is named '{}', so it may be no part of the vectors; {}, or give {} 0 to "
          "keep it",
          file_.name(), column, names[column - 1],
          column < dialect_.fields ? fmt::format("give {} {}", flag("skip-columns"), column)
                                   : "remove it",
          flag("skip-columns"));
    }
    // pandas and R give the column of row labels no name.
    return names.front().empty() ? 1 : 0;
  }

  std::string flag(std::string_view option) const { return flag_for(option, options_.role); }

  const File& file_;
  const ReadOptions& options_;
  Lines lines_;
  Dialect dialect_;
  Fields fields_;
  std::string comment_;  ///< The last comment line above the rows.
  char header_delimiter_ = 0;
  std::int64_t header_line_ = 0;
  std::int64_t open_quote_line_ = 0;  ///< The heading whose quote is still open, or 0.
};

}  // namespace

bool Dialect::could_be_row(std::string_view comment) const {
  if (skipped_columns < 1 || !comment.starts_with('#')) return false;
  Fields parts;
  split(comment, delimiter, parts);
  return std::ssize(parts) == fields && skipped_columns < fields &&
         all_numbers(std::span(parts).subspan(skipped_columns), delimiter);
}

Dialect find_dialect(const File& file, const ReadOptions& options) {
  return DialectFinder(file, options).find();
}

std::string flag_for(std::string_view option, Role role) {
  const std::string_view files = role == Role::queries ? "-queries" : "-truth";
  return fmt::format("--{}{}", option, role == Role::queries || role == Role::truth ? files : "");
}

}  // namespace halfnn::datasets
