#include "text/lines.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/fail.hpp"
#include "halfnn/datasets/format.hpp"

namespace halfnn::datasets {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::int64_t longest_line = std::int64_t{64} << 20;

std::string_view trimmed(std::string_view text) {
  const auto pads = [](char letter) { return letter == ' ' || letter == '\t' || letter == '"'; };
  while (!text.empty() && pads(text.front())) text.remove_prefix(1);
  while (!text.empty() && pads(text.back())) text.remove_suffix(1);
  return text;
}

/// The position of the first `wanted` character that is outside quotes.
std::size_t find_unquoted(std::string_view line, char wanted) {
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == wanted && !quoted) return i;
    if (line[i] == '"') quoted = !quoted;
  }
  return none;
}

}  // namespace

Place start_of_text(const File& file) {
  const std::string start = file.text_at(0, 64);
  if (start.find('\0') != none) {
    refuse("{} is not UTF-8 text; if it is UTF-16, save it as CSV UTF-8", file.name());
  }
  return {start.starts_with("\xef\xbb\xbf") ? 3 : 0, 1};
}

std::optional<std::string_view> Lines::next(const Keep& keep) {
  for (;;) {
    const auto line = next_of_any_kind();
    if (!line) return line;
    // Not every # starts a comment, since a spreadsheet writes a failed cell as #N/A or #DIV/0!.
    const bool comment = *line == "#" || line->starts_with("# ");
    if (!comment && line->find_first_not_of(" \t,;\"") != none) return line;
    if (keep && keep(*line)) return line;
  }
}

std::optional<std::string_view> Lines::next_of_any_kind() {
  if (next_.offset >= file_.size()) return std::nullopt;
  for (std::int64_t wanted = 1 << 16;; wanted *= 4) {
    const std::string_view rest = std::string_view(buffer_).substr(next_.offset - buffer_offset_);
    const std::size_t end =
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
    // A line's end counts once the byte after it is known, since CR LF is one end.
    if (end + 1 < rest.size() || next_.offset + std::ssize(rest) == file_.size()) {
      const std::int64_t length =
          static_cast<std::int64_t>(end) + (rest.substr(end, 2) == "\r\n" ? 2 : 1);
      place_ = std::exchange(next_, {next_.offset + length, next_.line + 1});
      return rest.substr(0, end);
    }
    if (wanted > longest_line) {
      refuse("{}: line {} is longer than {} MiB; is the file text?", file_.name(), next_.line,
             longest_line >> 20);
    }
    buffer_offset_ = next_.offset;
    buffer_ = file_.text_at(buffer_offset_, wanted);
  }
}

char delimiter_of(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  for (const char delimiter : delimiters) {
    if (find_unquoted(line, delimiter) != none) return delimiter;
  }
  return ' ';
}

void split(std::string_view line, char delimiter, Fields& fields) {
  fields.clear();
  // Among words, as in GloVe's vocabulary, a lone quote is a character like any other.
  const bool plain = delimiter == ' ' && std::ranges::count(line, '"') % 2 != 0;
  for (;;) {
    const std::size_t end = plain ? line.find(delimiter) : find_unquoted(line, delimiter);
    if (end != 0 || delimiter != ' ') fields.push_back(trimmed(line.substr(0, end)));
    if (end == none) break;
    line.remove_prefix(end + 1);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

std::optional<double> parse_number(std::string_view field, char delimiter) {
  constexpr std::string_view typeset_minus = "\u2212";
  std::string plain;
  if (delimiter == ';' && field.find(',') != none) {
    plain = field;
    std::ranges::replace(plain, ',', '.');
    field = plain;
  }
  if (field.starts_with(typeset_minus)) {
    plain = std::string("-").append(field.substr(typeset_minus.size()));
    field = plain;
  }
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error != std::errc{} || end != field.data() + field.size()) return std::nullopt;
  return value;
}

bool all_numbers(std::span<const std::string_view> fields, char delimiter) {
  return std::ranges::all_of(
      fields, [&](std::string_view field) { return parse_number(field, delimiter).has_value(); });
}

bool is_failed_value(std::string_view field) {
  constexpr std::array words = {"na",   "<na>", "n/a",  "nan", "inf",
                                "-inf", "null", "none", "-",   "#n/a"};
  const bool failed_cell = field.starts_with('#') && (field.ends_with('!') || field.ends_with('?'));
  return failed_cell || std::ranges::find(words, lower_case(field)) != words.end();
}

}  // namespace halfnn::datasets
