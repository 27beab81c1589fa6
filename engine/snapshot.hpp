// Everything that a search reads. Never changed once an Index holds it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "centroids.hpp"
#include "device.hpp"
#include "halfnn/index.hpp"
#include "list_store.hpp"
#include "recall_curves.hpp"

namespace halfnn::engine {

struct Settings {
  Kind kind = Kind::exact;
  Metric metric = Metric::euclidean;
  std::uint64_t seed = 0;
  std::int64_t next_id = 0;  ///< One past the largest id ever given.
};

/// With one list there are no centroids and no curves.
struct Snapshot {
  Compute compute;
  Settings settings;
  ListStore lists;
  Centroids centroids;
  std::vector<RecallCurve> curves;
};

/// All but the device and its memory.
IndexInfo describe(const Settings& settings, Element storage, int dim,
                   std::span<const std::int32_t> sizes, std::span<const RecallCurve> curves);

}  // namespace halfnn::engine
