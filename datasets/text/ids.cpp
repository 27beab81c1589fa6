// Text with one id per line, alone or in a table's column. No id passes through a double.
#include <algorithm>
#include <charconv>
#include <locale>

#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "text/cells.hpp"
#include "text/records.hpp"
#include "text/text.hpp"

namespace halfnn::datasets {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view digits = "0123456789";

/// Parses a whole number. Returns nothing unless all of `text` is one that is not negative and fits
/// T.
template <class T>
std::optional<T> whole(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || text.starts_with('-')) return {};
  return value;
}

/// An id, or the reason why the text is not one.
struct Parsed {
  std::int64_t id = 0;
  std::string_view fault{};
};

/// Parses an id that was written as a float, such as 12.0 or 1.200e+01, if all its digits are
/// there.
Parsed parse_float_form(std::string_view text) {
  const std::size_t mark = text.find_first_of("eE");
  const auto exponent = mark == nowhere ? 0 : whole<std::int16_t>(text.substr(mark + 1));
  const std::string_view mantissa = text.substr(0, mark);
  const std::size_t point = mantissa.find_first_of(".,");
  const std::string_view units = mantissa.substr(0, point);
  const std::string_view decimals = point == nowhere ? "" : mantissa.substr(point + 1);
  if (!exponent || !whole<std::int64_t>(units) || decimals.find_first_not_of(digits) != nowhere) {
    return {.fault = not_an_id};
  }
  if (mark == nowhere && decimals.size() == 3 && units.size() <= 3 && !units.starts_with('0')) {
    return {.fault = "which may be a fraction or thousands; write ids as plain digits"};
  }
  constexpr Parsed rounded{.fault = "which may have been rounded; write ids with all their digits"};
  if (*exponent > std::ssize(decimals)) return rounded;
  if (decimals.find_first_not_of('0', *exponent) != nowhere) return {.fault = not_an_id};
  const auto id = whole<std::int64_t>(std::string(units).append(decimals.substr(0, *exponent)));
  return id && *id <= largest_exact_in_double ? Parsed{*id} : rounded;
}

Parsed parse_id(std::string_view text) {
  // '12 and ="12" are how spreadsheets are made to keep a long number whole.
  text.remove_prefix(std::min(text.find_first_not_of("='\""), text.size()));
  text = text.substr(0, text.find_last_not_of("'\"") + 1);
  const auto id = whole<std::int64_t>(text);
  return id ? Parsed{*id} : parse_float_form(text);
}

bool has_digit(std::string_view text) { return text.find_first_of(digits) != nowhere; }
bool is_letter(char letter) { return std::isalpha(letter, std::locale::classic()); }

/// Whether a line above the ids that starts with `field` is a title or a header, and not a bad or
/// missing id.
bool is_heading(std::string_view field) {
  if (field.starts_with('#') || is_failed_value(field)) return false;
  return !has_digit(field) || is_letter(field.front());
}

/// Says which column holds the ids, in a file whose header has several columns.
struct IdTable {
  char delimiter;
  std::size_t width;
  std::size_t column;
  /// Whether the rows must have labels. If they have none, the 0 in the header was really an id.
  bool needs_labels = false;
};

std::optional<IdTable> table_under(const Fields& header, char delimiter) {
  if (header.size() < 2 || delimiter == ' ') return std::nullopt;
  const auto names_ids = [](auto name) {
    return lower_case(name) == "id" || lower_case(name) == "ids";
  };
  if (std::ranges::count_if(header, names_ids) == 1) {
    const std::size_t column = std::ranges::find_if(header, names_ids) - header.begin();
    return IdTable{delimiter, header.size(), column};
  }
  // pandas and R give the column of row labels no name, and pandas calls an unnamed series 0.
  const bool labelled =
      header.size() == 2 && header[0].empty() && (header[1] == "0" || is_heading(header[1]));
  return labelled ? std::optional(IdTable{delimiter, 2, 1, header[1] == "0"}) : std::nullopt;
}

class IdParser {
 public:
  explicit IdParser(const File& file)
      : records_(file, start_of_text(file)), list_{file.name(), {}} {}

  IdList parse() && {
    while (records_.next()) table_ ? take_from_table(records_.line()) : take_alone(records_.line());
    // A header alone is an empty list, but a column of names is not.
    if (list_.ids.empty() && !table_ && (headings_ > 1 || !list_.warnings.empty())) {
      refuse("{}: {}, {}", list_.name, first_heading_, not_an_id);
    }
    return std::move(list_);
  }

 private:
  void take_alone(std::string_view line) {
    if (const auto id = whole<std::int64_t>(line)) return keep(*id);
    const char delimiter = records_.first_delimiter();
    fields_ = records_.split(delimiter);
    if (list_.ids.empty()) table_ = table_under(fields_, delimiter);
    if (table_) return;
    std::erase(fields_, "");
    if (fields_.empty()) return;
    if (list_.ids.empty() && is_heading(fields_.front())) return skip_heading(line);
    if (fields_.size() > 1) {
      refuse("{}: {}; each line needs one id in plain digits, or a header must name a column 'id'",
             list_.name, holding(line));
    }
    take(fields_.front());
  }

  void take_from_table(std::string_view line) {
    fields_ = records_.split(table_->delimiter);
    if (fields_.size() <= table_->column || fields_.size() > table_->width ||
        (table_->needs_labels && fields_.front().empty()) ||
        (!records_.spans_lines() && std::ranges::count(line, '"') % 2 != 0)) {
      refuse("{}: {}, which does not fit the header above it", list_.name, holding(line));
    }
    take(fields_[table_->column]);
  }

  void take(std::string_view field) {
    const Parsed parsed = parse_id(field);
    if (!parsed.fault.empty()) refuse("{}: {}, {}", list_.name, holding(field), parsed.fault);
    keep(parsed.id);
  }

  void keep(std::int64_t id) {
    list_.ids.push_back(id);
    list_.lines.push_back(records_.place().line);
  }

  /// Skips a line above the ids, with a warning unless the line plainly consists of words.
  void skip_heading(std::string_view line) {
    if (headings_++ == 0) first_heading_ = holding(line);
    if ((!has_digit(line) && std::ranges::any_of(line, is_letter)) || !list_.warnings.empty())
      return;
    list_.warnings.push_back(
        fmt::format("{}: {}, which was skipped as a heading", list_.name, holding(line)));
  }

  std::string holding(std::string_view text) const {
    return fmt::format("line {} holds '{}'", records_.place().line, text.substr(0, 40));
  }

  Records records_;
  IdList list_;
  Fields fields_;
  std::optional<IdTable> table_;
  std::int64_t headings_ = 0;
  std::string first_heading_;
};

}  // namespace

IdList read_text_ids(const File& file) { return IdParser(file).parse(); }

}  // namespace halfnn::datasets
