// Everything that a search reads. Never changed once an Index holds it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/device.hpp"
#include "base/input.hpp"
#include "halfnn/index.hpp"
#include "model/centroids.hpp"
#include "model/effort.hpp"
#include "store/list_store.hpp"
#include "store/placement.hpp"

namespace halfnn::engine {

struct GroundTruth;

using Curves = std::shared_ptr<const std::vector<RecallCurve>>;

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
  /// An index that drops its originals makes these rows its tuning queries, and then has both.
  std::vector<std::int64_t> held_out{};
};

/// With one list there are no centroids and no curves. With no curves, a search for a recall probes
/// every list. Copies share all that is large.
struct Snapshot {
  Compute compute;
  std::shared_ptr<const PlacementPolicy> residence;
  Settings settings;
  ListStore lists;  ///< The original rows or, once those are dropped, the codes.
  Centroids centroids{};
  Curves measured{};
  Upkeep upkeep{};
  std::optional<ListStore> codes{};  ///< Beside the originals, each at its row's place.
  Curves rerank_curves{};            ///< See `Measures::by_depth`.
  std::shared_ptr<const GroundTruth> ground_truth{};
  std::int64_t borrowed_bytes = 0;     ///< For a filter's part: the `device_bytes` of the whole.
  bool borrows_rerank_curves = false;  ///< For a filter's part, unless it has measured its own.

  std::span<const RecallCurve> curves() const {
    return measured ? *measured : std::span<const RecallCurve>();
  }
  kernels::Backend& backend() const { return *compute.backend; }

  bool has_originals() const { return !lists.layout().codec; }

  bool is_approximate() const { return lists.view().count > 1 || coded() != nullptr; }

  /// Null for an index without codes.
  const ListStore* coded() const { return codes ? &*codes : has_originals() ? nullptr : &lists; }

  /// The lists that most searches scan.
  const ListStore& scanned() const { return codes ? *codes : lists; }

  /// Every change is made to each.
  std::vector<ListStore*> stores() {
    return codes ? std::vector{&lists, &*codes} : std::vector{&lists};
  }

  Measures measures() const;

  /// Of the lists on the device, without their spare room.
  std::int64_t device_bytes() const;
};

/// What the lists' sizes, the settings and the measures tell.
IndexInfo describe(const Settings& settings, const Measures& measures, Element storage, int dim,
                   std::span<const std::int32_t> sizes, const CodecParameters* codec);

IndexInfo describe(const Snapshot& snapshot);

}  // namespace halfnn::engine
