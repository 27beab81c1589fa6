#include "vectors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/input.hpp"

namespace halfnn::testing {

Floats Topics::draw(std::int64_t count, double spread) {
  Floats made = normal(count, centres_.dim, random_(), spread);
  for (auto value = made.values.begin(); value != made.values.end();) {
    for (const float centre : centres_.row(static_cast<std::int64_t>(random_() % centres_.rows())))
      *value++ += centre;
  }
  return made;
}

Typed::Typed(Element element, Floats values) : element_(element), floats_(std::move(values)) {
  kernels::visit(engine::to_kernels(element), [&]<class T>(T) {
    using Traits = kernels::Traits<T>;
    for (float& value : floats_.values) {
      if constexpr (Traits::integral) {
        using Limits = std::numeric_limits<T>;
        value = std::clamp<float>(std::round(value), Limits::min(), Limits::max());
      } else if (element == Element::f16) {
        value = std::clamp(value, -kernels::largest_half, kernels::largest_half);
      } else if (element == Element::bf16) {
        value = std::clamp(value, -kernels::largest_bfloat, kernels::largest_bfloat);
      }
      const T narrowed = Traits::narrow(value);
      value = Traits::widen(narrowed);
      std::ranges::copy(std::as_bytes(std::span(&narrowed, 1)), std::back_inserter(bytes_));
    }
  });
}

}  // namespace halfnn::testing
