// Branches on the case of a variant.
#pragma once

#include <utility>
#include <variant>

namespace halfnn::engine {

template <class... Cases>
struct Overloads : Cases... {
  using Cases::operator()...;
};

/// Calls the one of `cases` that takes what the variant holds. None should take `auto`, so that a
/// new case fails to compile until each place handles it.
template <class Variant, class... Cases>
decltype(auto) match(Variant&& variant, Cases... cases) {
  return std::visit(Overloads<Cases...>{cases...}, std::forward<Variant>(variant));
}

}  // namespace halfnn::engine
