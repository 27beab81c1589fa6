#include "text/survey.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.hpp"
#include "halfnn/datasets/results.hpp"

namespace halfnn::datasets {
namespace {

/// Whether a column that looks like labels deserves a warning. In ground truth and in results it
/// does not, since they hold ids, and the nearest neighbour of each row may be the row itself.
bool may_hold_labels(const Dialect& dialect, const ReadOptions& options) {
  return !options.skip_columns && options.role != Role::truth &&
         !std::ranges::equal(dialect.header, result_columns);
}

class Surveyor {
 public:
  Surveyor(const File& file, const Dialect& dialect, const ReadOptions& options)
      : name_(file.name()),
        dialect_(dialect),
        role_(options.role),
        lines_(file, dialect.body),
        counts_up_(may_hold_labels(dialect, options) && dialect.skipped_columns == 0 &&
                   dialect.fields > 1),
        has_fractions_(may_hold_labels(dialect, options) ? dialect.fields - dialect.skipped_columns
                                                         : 0) {}

  Survey run() && {
    const Lines::Keep keep = [&](std::string_view line) { return keep_or_note(line); };
    while (const auto line = lines_.next(keep)) {
      split(*line, dialect_.delimiter, fields_);
      if (survey_.rows++ % Survey::rows_per_mark == 0) survey_.marks.push_back(lines_.place());
      require_width(*line);
      if (dialect_.delimiter == ';') require_one_mark();
      if (counts_up_) follow_count();
      if (survey_.rows <= Survey::rows_per_mark) note_fractions();
      if (survey_.rounded.empty()) note_rounding();
      gaps_above_rows_ = gaps_;
    }
    warn();
    return std::move(survey_);
  }

 private:
  /// Decides whether a line that would be skipped is a row. A line of delimiters alone is skipped
  /// but noted, since pandas writes a row of NaN just as a spreadsheet writes a blank line.
  bool keep_or_note(std::string_view line) {
    if (dialect_.is_row(line)) return true;
    const bool comment = line.starts_with('#');
    if (comment && dialect_.could_be_row(line) && !std::exchange(noted_comment_, true)) {
      survey_.warnings.push_back(
          fmt::format("{}: line {} starts with '# ', and was skipped as a comment; if it is a "
                      "row, put its label in quotes",
                      name_, lines_.place().line));
    }
    const bool has_cells = dialect_.delimiter != ' ' && line.find(dialect_.delimiter) != line.npos;
    if (!comment && (has_cells || line == "\"\"") && gaps_++ == 0) first_gap_ = lines_.place().line;
    return false;
  }

  void require_width(std::string_view line) const {
    if (std::ssize(fields_) == dialect_.fields) return;
    if (std::ranges::count(line, '"') % 2 != 0) {
      refuse("{}: line {} opens a quote that it does not close; a field cannot span lines", name_,
             lines_.place().line);
    }
    refuse("{}: line {} has {} values, but line {} has {}; the rows are ragged", name_,
           lines_.place().line, fields_.size(), survey_.marks.front().line, dialect_.fields);
  }

  /// Refuses a file that has both decimal marks, since beside decimal commas 3.000 would mean 3000.
  void require_one_mark() {
    for (std::size_t i = dialect_.skipped_columns; i < fields_.size(); ++i) {
      const std::size_t at = fields_[i].find_first_of(".,");
      if (at == std::string_view::npos) continue;
      if (decimal_mark_ == 0) decimal_mark_ = fields_[i][at];
      if (decimal_mark_ == fields_[i][at]) continue;
      refuse(
          "{}: line {} holds '{}', but '{}' is the decimal mark before it; write all numbers one "
          "way, with no separator of thousands",
          name_, lines_.place().line, fields_[i].substr(0, 40), decimal_mark_);
    }
  }

  void follow_count() {
    const auto value = parse_number(fields_.front(), dialect_.delimiter);
    counts_up_ = value && (survey_.rows == 1 || *value == count_ + 1);
    count_ = value.value_or(0);
  }

  void note_fractions() {
    for (std::size_t i = 0; i < has_fractions_.size(); ++i) {
      if (has_fractions_[i]) continue;
      const auto value = parse_number(fields_[dialect_.skipped_columns + i], dialect_.delimiter);
      has_fractions_[i] = value && *value != std::floor(*value);
    }
  }

  /// Warns if nearly all columns hold fractions, and the others hold what could be ids or classes.
  void warn_of_whole_columns() {
    constexpr std::int64_t most_labels = 2;
    const std::int64_t whole = std::ranges::count(has_fractions_, false);
    if (whole == 0 || whole > most_labels || 2 * whole >= std::ssize(has_fractions_)) return;
    const std::int64_t first = std::ranges::find(has_fractions_, false) - has_fractions_.begin();
    const std::int64_t column = dialect_.skipped_columns + first + 1;
    const std::string flag = flag_for("skip-columns", role_);
    survey_.warnings.push_back(fmt::format(
        "{}: column {}{} holds whole numbers among fractions, as labels would, but was read as "
        "part of the vectors; {}, and {} {} keeps it",
        name_, column, dialect_.header.empty() ? "" : " ('" + dialect_.header[column - 1] + "')",
        first == 0 ? fmt::format("{} {} leaves it out", flag, column) : "remove it if it is one",
        flag, dialect_.skipped_columns));
  }

  void note_rounding() {
    constexpr std::size_t digits_of_2_to_53 = 16;
    for (std::size_t i = dialect_.skipped_columns; i < fields_.size(); ++i) {
      if (fields_[i].size() < digits_of_2_to_53) continue;
      const std::string_view magnitude = fields_[i].substr(fields_[i].starts_with('-') ? 1 : 0);
      const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
      if (magnitude.starts_with('0') || !std::ranges::all_of(magnitude, is_digit)) continue;
      const auto value = parse_number(magnitude, dialect_.delimiter);
      if (!value || fmt::format("{:.0f}", *value) == magnitude) continue;
      survey_.rounded =
          fmt::format("{}: line {} holds {}, but text gives whole numbers exactly only up to 2^53",
                      name_, lines_.place().line, fields_[i].substr(0, 40));
      return;
    }
  }

  void warn() {
    if (gaps_above_rows_ > 0) {
      survey_.warnings.push_back(fmt::format(
          "{}: skipped line {}{} for holding only empty fields; later rows are numbered without it",
          name_, first_gap_,
          gaps_above_rows_ > 1 ? fmt::format(" and {} more", gaps_above_rows_ - 1) : ""));
    }
    constexpr std::int64_t past_chance = 5;
    if (survey_.rows < past_chance) return;
    if (counts_up_) {
      survey_.warnings.push_back(
          fmt::format("{0}: the first column counts up, as row labels do, but was read as part of "
                      "the vectors; {1} 1 leaves it out, and {1} 0 keeps it",
                      name_, flag_for("skip-columns", role_)));
    } else {
      warn_of_whole_columns();
    }
  }

  std::string name_;
  const Dialect& dialect_;
  Role role_;
  Lines lines_;
  Survey survey_;
  Fields fields_;
  bool counts_up_;
  /// For each column of the vectors, whether the first rows have a fraction there. It is empty if
  /// the user has said where the vectors start.
  std::vector<bool> has_fractions_;
  double count_ = 0;
  char decimal_mark_ = 0;
  bool noted_comment_ = false;
  std::int64_t first_gap_ = 0;
  std::int64_t gaps_ = 0;
  std::int64_t gaps_above_rows_ = 0;
};

}  // namespace

Survey survey_rows(const File& file, const Dialect& dialect, const ReadOptions& options) {
  return Surveyor(file, dialect, options).run();
}

}  // namespace halfnn::datasets
