// The optional sections of an index file, which only updates and filters need.
#pragma once

#include <cstdint>

#include "io/sections.hpp"
#include "store/snapshot.hpp"

namespace halfnn::engine {

void write_upkeep(SectionWriter& file, const Snapshot& snapshot);

/// A file with no UPDT section counts as freshly built, with its kind chosen by the caller and its
/// storage and number of lists left automatic.
Upkeep read_upkeep(const SectionFile& file, Kind kind, std::int64_t rows);

/// Whether the index had been searched with `probes` when it was saved.
bool read_probed(const SectionFile& file);

CalibrationSample read_sample(const SectionFile& file, Metric metric, int dim);

}  // namespace halfnn::engine
