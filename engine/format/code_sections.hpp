// The sections of an index file that describe its codes.
#pragma once

#include <optional>

#include "io/sections.hpp"
#include "store/snapshot.hpp"

namespace halfnn::engine {

struct StoredCodes {
  CodecParameters parameters;
  std::vector<RecallCurve> rerank_curves;
  std::shared_ptr<const GroundTruth> ground_truth;
  bool has_originals = true;

  /// The parameters of bit codes, or null if these are other codes.
  const BitParameters* bits() const { return std::get_if<BitParameters>(&parameters); }
};

/// For an index without codes, `write_codec` writes nothing and `read_codec` returns nothing.
void write_codec(SectionWriter& file, const Snapshot& snapshot);
std::optional<StoredCodes> read_codec(const SectionFile& file, const Settings& settings, int dim,
                                      const CalibrationSample& sample);

}  // namespace halfnn::engine
