// Decides which bit codes an index gets.
#pragma once

#include <optional>
#include <string_view>

#include "store/layout.hpp"

namespace halfnn::engine {

/// Throws unless the back end has kernels for bits, and names the `feature` that needs them.
void require_bit_coder(kernels::Backend& backend, std::string_view feature);

/// Whether codes of this many bits should stand in second lists too, beside `rows` rows of this
/// layout in `lists` lists.
bool wants_second_lists(const BitParameters& bits, const Layout& originals, std::int64_t rows,
                        int lists);

/// The codes that may make searches of an uncompressed index quicker, within a small share of its
/// memory. Whether they do is known only once their recall is measured.
std::optional<BitParameters> automatic_codes(kernels::Backend& backend, const Layout& originals,
                                             std::int64_t rows, int lists, std::uint64_t seed);

}  // namespace halfnn::engine
