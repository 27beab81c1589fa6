#include "base/numbers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/fail.hpp"
#include "kernels/bfloat.hpp"
#include "kernels/half.hpp"

namespace halfnn::datasets {
namespace {

constexpr std::array<std::string_view, 12> type_names = {"u8",  "i8",  "u16", "i16", "u32", "i32",
                                                         "u64", "i64", "f16", "f32", "f64", "bf16"};

template <class T>
auto number(T value) {
  if constexpr (std::is_same_v<T, Half>) {
    return kernels::from_half_bits(value.bits);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return kernels::from_bfloat_bits(value.bits);
  } else {
    return value;
  }
}

/// The narrowest float type that holds every value of T.
template <class T>
using Exact = std::conditional_t<
    sizeof(T) <= 2 || std::is_same_v<T, float>, float,
    std::conditional_t<sizeof(T) == 4 || std::is_same_v<T, double>, double, long double>>;

template <class To, class Wide>
constexpr Wide largest() {
  if constexpr (std::is_same_v<To, Half>) {
    return kernels::largest_half;
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return kernels::largest_bfloat;
  } else {
    return std::numeric_limits<To>::max();
  }
}

/// Clamps a value to the range of To, and drops its fraction if To is an integer type. An infinity
/// stays infinite if To is a float type.
template <class To, class Wide>
To narrowed(Wide value) {
  constexpr Wide high = largest<To, Wide>();
  if constexpr (std::is_integral_v<To>) {
    constexpr Wide low = std::numeric_limits<To>::min();
    const Wide above = value > low ? value : low;
    return static_cast<To>(above < high ? above : high);
  } else {
    const Wide clamped = std::isinf(value) ? value : std::clamp(value, -high, high);
    if constexpr (std::is_same_v<To, Half>) {
      return {kernels::to_half_or_special(static_cast<float>(clamped))};
    } else if constexpr (std::is_same_v<To, BFloat16>) {
      return {kernels::to_bfloat_bits(static_cast<float>(clamped))};
    } else {
      return static_cast<To>(clamped);
    }
  }
}

/// Whether `kept` equals `written` once it is rounded to as many digits as `written` has.
bool keeps_digits(double written, double kept) {
  const std::string shortest = fmt::format("{}", written);
  const std::string_view mantissa = std::string_view(shortest).substr(0, shortest.find('e'));
  const auto digits = std::count_if(mantissa.begin() + mantissa.find_first_not_of("-0."),
                                    mantissa.end(), [](char letter) { return letter != '.'; });
  return fmt::format("{:.{}e}", kept, digits - 1) == fmt::format("{:.{}e}", written, digits - 1);
}

template <class From, class To>
std::optional<std::int64_t> convert_as(const Values& from, std::byte* to, Loss loss) {
  using Wide = std::common_type_t<Exact<From>, Exact<To>>;
  const auto* in = reinterpret_cast<const From*>(from.data);
  auto* out = reinterpret_cast<To*>(to);
  int changed = 0;  // The loop has no early exit, so that the compiler can vectorise it.
  for (std::int64_t i = 0, count = from.count; i < count; ++i) {
    const Wide value = number(in[i]);
    const To kept = out[i] = narrowed<To>(value);
    changed |= static_cast<int>(static_cast<Wide>(number(kept)) != value);
  }
  for (std::int64_t i = 0; changed != 0 && i < from.count; ++i) {
    const Wide value = number(in[i]);
    const Wide kept = number(out[i]);
    if (kept == value) continue;
    if constexpr (std::is_integral_v<To>) {
      if (loss != Loss::any) return i;
      out[i] = std::isnan(value) ? To{0} : narrowed<To>(std::nearbyint(value));
    } else {
      const bool rounded = loss == Loss::rounding && std::abs(value) <= largest<To, Wide>();
      if (loss == Loss::any || rounded || std::isnan(value)) continue;
      if (!from.from_text || !keeps_digits(value, kept)) return i;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(Type type) { return type_names.at(static_cast<std::size_t>(type)); }

Type parse_type(std::string_view name) {
  const auto at = std::ranges::find(type_names, name) - type_names.begin();
  if (at < std::ssize(type_names)) return static_cast<Type>(at);
  refuse("the type '{}' is not supported; choose one of: {}", name, fmt::join(type_names, ", "));
}

std::optional<std::int64_t> convert(const Values& from, Type type, std::byte* to, Loss loss) {
  if (from.type == type) {
    std::copy_n(from.data, from.count * size_of(type), to);
    return std::nullopt;
  }
  return visit(from.type, [&]<class From>(From) {
    return visit(type, [&]<class To>(To) { return convert_as<From, To>(from, to, loss); });
  });
}

Type common_type(Type a, Type b) {
  if (a == b) return a;
  const auto fits_f32 = [](Type type) { return size_of(type) <= 2 || type == Type::f32; };
  if (fits_f32(a) && fits_f32(b)) return Type::f32;
  return is_float(a) || is_float(b) ? Type::f64 : Type::i64;
}

void swap_bytes(std::span<std::byte> values, Type type) {
  visit(type, [&]<class T>(T) {
    for (auto at = values.begin(); at != values.end(); at += sizeof(T)) {
      std::reverse(at, at + sizeof(T));
    }
  });
}

void append_text(std::string& text, const std::byte* value, Type type) {
  visit(type, [&]<class T>(T own) {
    std::memcpy(&own, value, sizeof own);
    fmt::format_to(std::back_inserter(text), "{}", +number(own));
  });
}

}  // namespace halfnn::datasets
