// Everything that a search reads. Never changed once an Index holds it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "centroids.hpp"
#include "device.hpp"
#include "halfnn/index.hpp"
#include "input.hpp"
#include "list_store.hpp"
#include "recall_curves.hpp"

namespace halfnn::engine {

struct Settings {
  Kind kind = Kind::exact;
  Metric metric = Metric::euclidean;
  std::uint64_t seed = 0;
  std::int64_t next_id = 0;  ///< One past the largest id ever given.
};

/// What an index needs in order to widen, retrain or measure itself again.
struct Upkeep {
  bool named_kind = false;
  bool named_storage = false;
  std::int32_t named_lists = 0;    ///< 0 if they were left to the build.
  std::int64_t trained_rows = 0;   ///< Those held when it was last trained,
  std::int64_t measured_rows = 0;  ///< and when its recall was last measured.
  std::int64_t changed_rows = 0;   ///< Added or removed since then.
  /// The queries that the caller gave to measure recall on, if any.
  std::shared_ptr<const OwnedMatrix> tuning{};
  /// Otherwise, the ids of a random sample of the rows that trained no centroid, in random order.
  /// A centroid leans toward the rows that trained it, so those would flatter the recall.
  std::vector<std::int64_t> stand_ins{};
};

/// With one list there are no centroids and no curves. With no curves, a search for a recall probes
/// every list. Copies share all that is large.
struct Snapshot {
  Compute compute;
  Settings settings;
  ListStore lists;
  Centroids centroids{};
  std::shared_ptr<const std::vector<RecallCurve>> measured{};
  Upkeep upkeep{};

  std::span<const RecallCurve> curves() const {
    return measured ? *measured : std::span<const RecallCurve>();
  }
  kernels::Backend& backend() const { return *compute.backend; }
};

/// All but the device and its memory.
IndexInfo describe(const Settings& settings, Element storage, int dim,
                   std::span<const std::int32_t> sizes, std::span<const RecallCurve> curves);

}  // namespace halfnn::engine
