// Converts between the public element types and the kernels' own.
#pragma once

#include <optional>

#include "halfnn/options.hpp"
#include "kernels/element.hpp"

namespace halfnn::engine {

constexpr std::optional<kernels::Element> known_element(Element element) {
  switch (element) {
    case Element::u8: return kernels::Element::u8;
    case Element::i8: return kernels::Element::i8;
    case Element::f16: return kernels::Element::f16;
    case Element::f32: return kernels::Element::f32;
    case Element::bf16: return kernels::Element::bf16;
  }
  return std::nullopt;
}

/// The number of element types. Their values count up from 0, and files store those same values.
inline constexpr int element_count = [] {
  int count = 0;
  while (known_element(static_cast<Element>(count))) ++count;
  return count;
}();

/// Throws an Error for a value that is none of the enumerators.
inline kernels::Element to_kernels(Element element) {
  const std::optional<kernels::Element> known = known_element(element);
  if (!known) name_of(element);
  return *known;
}

constexpr Element to_public(kernels::Element element) {
  switch (element) {
    case kernels::Element::u8: return Element::u8;
    case kernels::Element::i8: return Element::i8;
    case kernels::Element::f16: return Element::f16;
    case kernels::Element::f32: return Element::f32;
    case kernels::Element::bf16: return Element::bf16;
  }
  __builtin_unreachable();
}

}  // namespace halfnn::engine
