// Chooses how hard a search works, from the recall that was measured.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "halfnn/options.hpp"
#include "model/recall_curves.hpp"

namespace halfnn::engine {

struct Effort {
  int probes = 0;
  bool scans_codes = false;
  int depth = 0;  ///< The nearest codes that are ranked again by their originals, or 0.
  /// Set if the recall that was wanted is out of reach: the most that the codes give.
  std::optional<double> ceiling{};
};

/// What is known of an index.
struct Measures {
  int lists = 1;
  std::int64_t rows = 0;
  bool has_codes = false;
  bool has_originals = true;
  std::span<const RecallCurve> by_probes{};
  /// The recall of a scan of all the codes, against the number of them that are reranked.
  std::span<const RecallCurve> by_depth{};
  /// That was measured among other rows than these, which may be far harder to tell apart.
  bool borrows_depths = false;

  double code_recall(std::int64_t k, std::int64_t depth) const;

  /// Checks the options too.
  Effort effort_for(const SearchOptions& options) const;
};

}  // namespace halfnn::engine
