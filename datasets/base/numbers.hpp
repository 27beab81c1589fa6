// Converts numbers between types and byte orders.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "halfnn/datasets/type.hpp"

namespace halfnn::datasets {

/// Above this value, two different whole numbers can round to the same double.
inline constexpr std::int64_t largest_exact_in_double = (std::int64_t{1} << 53) - 1;

inline constexpr std::string_view not_an_id = "but an id is a whole number from 0 to 2^63 - 1";

struct Values {
  const std::byte* data;
  Type type;
  std::int64_t count;
  bool from_text = false;
};

/// Returns the place of the first value that loses more than `loss`, if any.
std::optional<std::int64_t> convert(const Values& from, Type type, std::byte* to, Loss loss);

/// A type for values of both `a` and `b`. Where one of them has 64 bits, some values may not fit.
Type common_type(Type a, Type b);

void swap_bytes(std::span<std::byte> values, Type type);

/// Appends the shortest text that reads back as the same value.
void append_text(std::string& text, const std::byte* value, Type type);

}  // namespace halfnn::datasets
