// Describes an index to its user.
#pragma once

#include <span>

#include "halfnn/index.hpp"
#include "store/snapshot.hpp"

namespace halfnn::engine {

/// Fills in the fields that an index file and a loaded index have in common. `codec` is null for an
/// index without codes.
IndexInfo describe(const Settings& settings, const Measures& measures, Element storage, int dim,
                   std::span<const std::int32_t> sizes, const CodecParameters* codec);

IndexInfo describe(const Snapshot& snapshot);

}  // namespace halfnn::engine
