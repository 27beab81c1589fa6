// Borrowed matrices of rows or queries.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <ranges>
#include <string>

#include "halfnn/error.hpp"

namespace halfnn {

enum class Element : std::uint8_t { u8, i8, f16, f32, bf16 };

/// The bits of an IEEE half-precision number, laid out as `__half` and `_Float16` are.
struct Half {
  std::uint16_t bits;
};

/// The bits of a bfloat16, which are the upper 16 of a float, laid out as `__nv_bfloat16` is.
struct BFloat16 {
  std::uint16_t bits;
};

template <class T>
concept ElementType = std::same_as<T, std::uint8_t> || std::same_as<T, std::int8_t> ||
    std::same_as<T, Half> || std::same_as<T, float> || std::same_as<T, BFloat16>;

template <ElementType T>
inline constexpr Element element_of = [] {
  if constexpr (std::same_as<T, std::uint8_t>) return Element::u8;
  if constexpr (std::same_as<T, std::int8_t>) return Element::i8;
  if constexpr (std::same_as<T, Half>) return Element::f16;
  if constexpr (std::same_as<T, float>) return Element::f32;
  if constexpr (std::same_as<T, BFloat16>) return Element::bf16;
}();

/// Dense, row-major vectors. A call reads them only until it returns.
///
/// The data is in host memory or, for an index on a GPU, in that GPU's memory. The index detects
/// which it is.
struct View {
  const void* data = nullptr;
  Element element = Element::u8;
  std::int64_t rows = 0;
  std::int64_t dim = 0;
};

/// Rows that a build reads a block at a time, in up to three passes from first to last.
struct RowSource {
  Element element = Element::u8;
  std::int64_t rows = 0;
  std::int64_t dim = 0;
  /// Writes `count` dense rows, starting at row `first`, to `to`. It must give the same rows in
  /// each pass. Calls never overlap, but may come from another thread. An exception abandons the
  /// build and reaches its caller.
  std::function<void(std::int64_t first, std::int64_t count, void* to)> read{};
};

template <ElementType T>
View view(const T* data, std::int64_t rows, std::int64_t dim) {
  return {data, element_of<T>, rows, dim};
}

/// Views a vector, array or span as rows of `dim` values.
template <std::ranges::contiguous_range Range>
requires ElementType<std::ranges::range_value_t<Range>> View view(const Range& values,
                                                                  std::int64_t dim) {
  const auto size = static_cast<std::int64_t>(std::ranges::size(values));
  if (dim < 1 || size % dim != 0) {
    throw Error(
        ErrorCode::invalid_argument,
        std::to_string(size) + " values are not a whole number of rows of " + std::to_string(dim));
  }
  return view(std::ranges::data(values), size / dim, dim);
}

}  // namespace halfnn
