// Reads the fields of a request. JSON's own conversions would round, wrap or ignore what is wrong.
#pragma once

#include <cmath>
#include <cstdint>
#include <halfnn/halfnn.hpp>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

using Json = nlohmann::json;

[[noreturn]] inline void refuse(const std::string& why) {
  throw halfnn::Error(halfnn::ErrorCode::invalid_argument, why);
}

inline std::string item_name(const std::string& array, std::size_t i) {
  return array + "[" + std::to_string(i) + "]";
}

inline void check_fields(const Json& body, const std::string& required,
                         const std::set<std::string>& optional = {}) {
  if (!body.is_object()) refuse("the body must be a JSON object");
  for (const auto& field : body.items()) {
    if (field.key() != required && !optional.contains(field.key())) {
      refuse("unknown field '" + field.key() + "'");
    }
  }
  if (!body.contains(required)) refuse("the field '" + required + "' is missing");
}

/// 1.0 and 1e3 are refused too: they are parsed as doubles, which cannot tell large ids apart.
inline std::int64_t read_integer(const Json& value, const std::string& name) {
  constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > largest) {
    refuse(name + " must be an integer from 0 to " + std::to_string(largest));
  }
  return value.get<std::int64_t>();
}

inline std::vector<std::int64_t> read_ids(const Json& values, const std::string& name) {
  if (!values.is_array()) refuse(name + " must be an array of ids");
  std::vector<std::int64_t> ids;
  for (const Json& value : values) ids.push_back(read_integer(value, item_name(name, ids.size())));
  return ids;
}

inline std::vector<float> read_row(const Json& values, std::int64_t dim, const std::string& name) {
  if (!values.is_array()) refuse(name + " must be an array of numbers");
  if (std::ssize(values) != dim) {
    refuse(name + " has " + std::to_string(values.size()) + " values, but the index holds " +
           std::to_string(dim) + "-dimensional vectors");
  }
  std::vector<float> row;
  for (const Json& value : values) {
    if (!value.is_number() || !std::isfinite(value.get<float>())) {
      refuse(item_name(name, row.size()) + " must be a number that float32 can hold");
    }
    row.push_back(value.get<float>());
  }
  return row;
}

inline std::vector<float> read_rows(const Json& values, std::int64_t dim, const std::string& name) {
  if (!values.is_array()) refuse(name + " must be an array of rows");
  std::vector<float> rows;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::vector<float> row = read_row(values[i], dim, item_name(name, i));
    rows.insert(rows.end(), row.begin(), row.end());
  }
  return rows;
}
