// What an index knows of its own recall, and what it keeps in order to measure that again.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/input.hpp"
#include "halfnn/index.hpp"
#include "model/recall_curves.hpp"

namespace halfnn::engine {

/// Curves for ascending k, which snapshots share. Null means that none were measured.
using Curves = std::shared_ptr<const std::vector<RecallCurve>>;

inline Curves shared(std::vector<RecallCurve> curves) {
  return std::make_shared<const std::vector<RecallCurve>>(std::move(curves));
}

inline std::span<const RecallCurve> span_of(const Curves& curves) {
  return curves ? *curves : std::span<const RecallCurve>();
}

/// The queries that recall is measured on.
///
/// An index has either tuning queries or held-out rows. One that drops its originals makes its
/// held-out rows its tuning queries, and then has both, in the same order.
struct CalibrationSample {
  /// The queries that the caller gave to measure recall on, if any.
  std::shared_ptr<const OwnedMatrix> tuning{};
  /// The ids of a random sample of the rows that trained no centroid, in random order. A centroid
  /// leans toward the rows that trained it, so those would flatter the recall.
  std::vector<std::int64_t> held_out{};
  /// The ids of a sample of the rows that were added since the last spot check. It is not saved.
  std::vector<std::int64_t> recent{};
};

/// The true neighbours of the first calibration queries, which an index keeps once it has dropped
/// the originals that it would find them in. It holds every row within a radius of each query.
struct GroundTruth {
  static constexpr std::int64_t most_queries = 1024;
  /// The neighbours kept for each query. It is well over the largest k of a rerank curve, so that
  /// enough are left after removals.
  static constexpr std::int64_t most_rows = 160;

  Neighbors nearest;  ///< Each query's hits are padded with id -1.
  std::vector<float> radii;
};

/// Recall against probes. Without these curves, a search that asks for a recall probes every list.
struct ProbeCurves {
  Curves own{};  ///< A row is found through its own list.
  /// A row is found through its own list or its second one. It is null without second lists.
  Curves either{};

  bool operator==(const ProbeCurves&) const = default;
};

struct RecallModel {
  ProbeCurves by_probes{};
  /// The rerank curves: the recall of a scan of all the codes, against how many are reranked.
  Curves by_depth{};
  CalibrationSample sample{};
  std::shared_ptr<const GroundTruth> ground_truth{};
};

}  // namespace halfnn::engine
