// Chooses how hard a search works, from the recall that was measured.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "halfnn/options.hpp"
#include "model/recall_curves.hpp"

namespace halfnn::engine {

struct Effort {
  int probes = 0;
  bool scans_codes = false;
  int depth = 0;  ///< How many of the nearest codes are reranked by their originals, or 0 for none.
  /// The highest recall that the codes can give. It is set only if the wanted recall is higher.
  std::optional<double> ceiling{};

  bool operator==(const Effort&) const = default;
};

/// The factors by which audits have raised an effort above what the curves give.
struct Boost {
  double probes = 1;
  double depth = 1;

  bool operator==(const Boost&) const = default;
};

/// A boost reranks at most this many codes. Beyond that, scanning the originals is about as quick.
constexpr std::int64_t deepest_rerank(std::int64_t k) {
  return std::clamp<std::int64_t>(16 * k, 4096, max_k);
}

/// The shape and the measured recall of an index, from which a search's effort is chosen.
struct Measures {
  int lists = 1;
  std::int64_t rows = 0;
  bool has_codes = false;
  bool has_originals = true;
  std::span<const RecallCurve> by_probes{};
  /// The recall of a scan of all the codes, against the number of them that are reranked.
  std::span<const RecallCurve> by_depth{};
  /// Whether `by_depth` was measured among all the rows of an index, of which these are a filtered
  /// part. The allowed rows may be far harder to tell apart.
  bool borrows_depths = false;

  double code_recall(std::int64_t k, std::int64_t depth) const;

  /// Checks the options, and returns the effort that they call for.
  Effort effort_for(const SearchOptions& options) const;

  /// Whether the rerank depth of this effort was chosen for these options, and so may be raised.
  bool may_deepen(const Effort& effort, const SearchOptions& options) const {
    return effort.scans_codes && has_originals && !options.rerank;
  }

  /// Raises the effort that `effort_for` gave for these options. Past `deepest_rerank`, the
  /// search scans the originals instead.
  Effort boosted(Effort effort, const SearchOptions& options, const Boost& boost) const;
};

}  // namespace halfnn::engine
