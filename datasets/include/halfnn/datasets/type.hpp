// The types of the numbers in files.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "halfnn/datasets/error.hpp"

namespace halfnn::datasets {

enum class Type : std::uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f16, f32, f64, bf16 };

/// The bits of an IEEE half-precision number.
struct Half {
  std::uint16_t bits;
};

/// The bits of a bfloat16, which are the upper 16 of a float.
struct BFloat16 {
  std::uint16_t bits;
};

/// The C++ type of each Type, in the same order.
using Numbers =
    std::tuple<std::uint8_t, std::int8_t, std::uint16_t, std::int16_t, std::uint32_t, std::int32_t,
               std::uint64_t, std::int64_t, Half, float, double, BFloat16>;

template <class T, std::size_t At = 0>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<At, Numbers>>) {
    return static_cast<Type>(At);
  } else {
    return type_of<T, At + 1>();
  }
}

/// Calls `function` with a value of the type that `type` names.
template <std::size_t At = 0, class Function>
constexpr decltype(auto) visit(Type type, Function&& function) {
  if constexpr (At + 1 < std::tuple_size_v<Numbers>) {
    if (type != static_cast<Type>(At)) return visit<At + 1>(type, function);
  }
  return function(std::tuple_element_t<At, Numbers>{});
}

constexpr std::int64_t size_of(Type type) {
  return visit(type, [](auto value) -> std::int64_t { return sizeof value; });
}

constexpr bool is_float(Type type) {
  return visit(type, []<class T>(T) { return !std::is_integral_v<T>; });
}

HALFNN_DATASETS_API std::string_view name_of(Type type);
HALFNN_DATASETS_API Type parse_type(std::string_view name);

/// What a conversion may do to a value that the new type cannot hold.
enum class Loss : std::uint8_t {
  none,      ///< Nothing: it is an error. A number from text need keep only its written digits.
  rounding,  ///< Round it to a float type whose range holds it.
  any,       ///< Round it and clamp it. NaN becomes 0 in an integer type.
};

}  // namespace halfnn::datasets
