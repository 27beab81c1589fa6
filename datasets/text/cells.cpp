#include "text/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "halfnn/datasets/format.hpp"

namespace halfnn::datasets {

std::optional<double> parse_number(std::string_view field, char delimiter) {
  constexpr std::string_view typeset_minus = "\u2212";
  std::string plain;
  if (delimiter == ';' && field.find(',') != field.npos) {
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

bool is_word(std::string_view field) {
  if (field.empty() || parse_number(field, ';') || is_failed_value(field)) return false;
  // These are the bytes of a formatted number, with the spaces that spreadsheets put in thousands.
  constexpr std::string_view of_numbers = "0123456789+-.,'()%$ \u00a0\u202f\u2212";
  return field.find_first_of("0123456789") == field.npos ||
         field.find_first_not_of(of_numbers) != field.npos;
}

bool parse_list(std::string_view field, std::vector<std::string_view>& items) {
  items.clear();
  if (field.starts_with("array([") && field.ends_with(')')) {
    field.remove_prefix(field.find('['));
    field = field.substr(0, field.rfind(']') + 1);
  }
  const auto unwrap = [&](char open, char close) {
    if (!field.starts_with(open) || !field.ends_with(close)) return false;
    field = field.substr(1, field.size() - 2);
    return true;
  };
  if (!unwrap('[', ']') && !unwrap('(', ')')) return false;
  unwrap('[', ']');  // An encoder gives one text's vector as a matrix of one row.
  if (field.find('[') != field.npos) return false;
  bool after_comma = true;
  for (std::size_t at = 0; at < field.size();) {
    const auto parts = [](char c) { return c == ',' || c == ' ' || c == '\n' || c == '\t'; };
    const std::size_t end = std::find_if(field.begin() + at, field.end(), parts) - field.begin();
    std::string_view item = field.substr(at, end - at);
    // Since numpy 2, each scalar in a Python list prints as np.float32(0.5).
    if (item.starts_with("np.") && item.ends_with(')'))
      item = item.substr(0, item.size() - 1).substr(item.find('(') + 1);
    const bool comma = end < field.size() && field[end] == ',';
    if (!item.empty() || (comma && after_comma)) items.push_back(item);
    after_comma = comma || (after_comma && item.empty());
    at = end + 1;
  }
  return true;
}

bool is_list(std::string_view field) {
  std::vector<std::string_view> items;
  return parse_list(field, items) && items.size() > 1 && parse_number(items.front(), ',');
}

}  // namespace halfnn::datasets
