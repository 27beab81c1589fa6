// What a field of text can hold: a number, a list of numbers or a word.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace halfnn::datasets {

/// Parses a field as a number. Where the delimiter is a semicolon, a comma is a decimal mark.
std::optional<double> parse_number(std::string_view field, char delimiter);
bool all_numbers(std::span<const std::string_view> fields, char delimiter);

/// Whether the field is how programs write a number that is missing or could not be worked out.
bool is_failed_value(std::string_view field);

/// Whether the field is text, and not a number that is missing or written in an unknown way.
bool is_word(std::string_view field);

/// Finds the items of a list as Python, JSON or numpy print it. Returns false if it is no list.
bool parse_list(std::string_view field, std::vector<std::string_view>& items);

/// Whether the field is a list of several items that starts with a number.
bool is_list(std::string_view field);

}  // namespace halfnn::datasets
