// The element types, and all that differs between them. cuda/device/traits.cuh adds the GPU's part.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/bfloat.hpp"
#include "kernels/half.hpp"

namespace halfnn::kernels {

enum class Element : std::uint8_t { u8, i8, f16, f32, bf16 };

struct Half {
  std::uint16_t bits;
};

struct BFloat16 {
  std::uint16_t bits;
};

/// `widen` gives an element's exact value. `accepts` tells whether `narrow` may be called on a
/// value. If the type `rounds`, `narrow` gives the nearest element, and otherwise an equal one.
template <class T>
struct Traits;

template <class T, int Lowest, int Highest>
struct ByteTraits {
  static constexpr bool integral = true;
  static constexpr bool rounds = false;

  static constexpr float widen(T value) { return value; }
  static constexpr T narrow(float value) { return static_cast<T>(value); }

  /// The test has no branch, so that loops over it are vectorised.
  static constexpr bool accepts(float value) {
    constexpr float rounder = 0x1.8p23F;  // Floats of this size have no fraction.
    return (static_cast<int>((value + rounder) - rounder == value) &
            static_cast<int>(value >= Lowest) & static_cast<int>(value <= Highest)) != 0;
  }
};

template <>
struct Traits<std::uint8_t> : ByteTraits<std::uint8_t, 0, 255> {};

template <>
struct Traits<std::int8_t> : ByteTraits<std::int8_t, -128, 127> {};

template <>
struct Traits<Half> {
  static constexpr bool integral = false;
  static constexpr bool rounds = true;

  static constexpr float widen(Half value) { return from_half_bits(value.bits); }
  static constexpr Half narrow(float value) { return {to_half_bits(value)}; }

  /// From 65,520 on, a value rounds to infinity.
  static constexpr bool accepts(float value) { return value * value < 65'520.0F * 65'520.0F; }
};

template <>
struct Traits<float> {
  static constexpr bool integral = false;
  static constexpr bool rounds = false;

  static constexpr float widen(float value) { return value; }
  static constexpr float narrow(float value) { return value; }
  static constexpr bool accepts(float value) { return value - value == 0; }
};

template <>
struct Traits<BFloat16> {
  static constexpr bool integral = false;
  static constexpr bool rounds = true;

  static constexpr float widen(BFloat16 value) { return from_bfloat_bits(value.bits); }
  static constexpr BFloat16 narrow(float value) { return {to_bfloat_bits(value)}; }

  /// A value rounds to infinity from halfway between the largest bfloat16 and 2^128.
  static constexpr bool accepts(float value) {
    constexpr float halfway = 0x1.ffp127F;
    return (static_cast<int>(value > -halfway) & static_cast<int>(value < halfway)) != 0;
  }
};

/// Whether u8 or i8 holds the value. A query of such values is ranked against 8-bit rows in
/// integers.
constexpr bool is_byte(float value) { return ByteTraits<int, -128, 255>::accepts(value); }

/// Calls `function` with a value of the type that `element` names.
///
/// Code that differs by element goes through this or through a `switch` with no default, so that a
/// new element fails to compile until each place handles it.
template <class Function>
constexpr decltype(auto) visit(Element element, Function&& function) {
  switch (element) {
    case Element::u8: return function(std::uint8_t{});
    case Element::i8: return function(std::int8_t{});
    case Element::f16: return function(Half{});
    case Element::f32: return function(float{});
    case Element::bf16: return function(BFloat16{});
  }
  __builtin_unreachable();
}

constexpr std::int64_t size_of(Element element) {
  return visit(element, []<class T>(T) { return std::int64_t{sizeof(T)}; });
}

constexpr bool is_integral(Element element) {
  return visit(element, []<class T>(T) { return Traits<T>::integral; });
}

/// Whether the type is an integer with no negative values.
constexpr bool is_unsigned(Element element) {
  return visit(element, []<class T>(T) { return std::is_unsigned_v<T>; });
}

}  // namespace halfnn::kernels
