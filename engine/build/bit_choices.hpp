// Decides which bit codes an index gets.
#pragma once

#include <optional>

#include "store/layout.hpp"

namespace halfnn::engine {

/// Whether codes of this many bits should stand in second lists too, beside `rows` rows of this
/// shape in `lists` lists.
bool wants_second_lists(const BitParameters& bits, const kernels::Lists& originals,
                        std::int64_t rows, std::int64_t lists);

/// The codes that may make searches of an uncompressed index quicker, within a small share of its
/// memory. Whether they do is known only once their recall is measured.
std::optional<BitParameters> automatic_codes(kernels::Backend& backend,
                                             const kernels::Lists& originals, std::int64_t rows,
                                             std::int64_t lists, std::uint64_t seed);

/// How many times `lists` an index should have, if it is free to add automatic codes.
int lists_per_probe(kernels::Backend& backend, const kernels::Lists& originals, std::int64_t rows,
                    std::int64_t lists);

}  // namespace halfnn::engine
