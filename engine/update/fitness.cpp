#include "update/fitness.hpp"

#include <algorithm>
#include <cmath>

#include "base/sampling.hpp"
#include "build/choices.hpp"

namespace halfnn::engine {
namespace {

/// An index is trained again each time that it grows this many times over. All its trainings
/// together then cost about one and a half times the last.
constexpr std::int64_t growth_between_trainings = 3;
constexpr std::string_view grown = "it has grown";

/// The number of lists that the index must keep, as probes count them, or 0 if it may choose.
std::int64_t fixed_lists(const Snapshot& snapshot) {
  if (snapshot.upkeep.named_lists != 0) return snapshot.upkeep.named_lists;
  return snapshot.resources->probed && snapshot.settings.kind != Kind::exact
             ? kernels::ceil_div(snapshot.list_count(), snapshot.settings.lists_per_probe)
             : 0;
}

/// Lists that a user both named and trained are left as they are.
bool keeps_its_lists_fit(const Snapshot& snapshot) {
  return snapshot.has_originals() && snapshot.settings.kind != Kind::exact &&
         (snapshot.upkeep.named_lists == 0 || snapshot.upkeep.created);
}

/// An index that grows little by little gets the lists of the size that it will have halfway to its
/// next training, so that their number is never far from the best.
std::int64_t lists_while_growing(const Snapshot& snapshot, std::int64_t added) {
  if (const std::int64_t fixed = fixed_lists(snapshot)) return fixed;
  if (2 * added > snapshot.rows()) return 0;
  const double rows = static_cast<double>(snapshot.rows()) * std::sqrt(growth_between_trainings);
  const Stores& stores = snapshot.stores;
  const ListStore& scanned = stores.is_compressed() ? *stores.codes : stores.primary();
  return default_lists(static_cast<std::int64_t>(rows),
                       is_integral(scanned.view().as_scanned().decoded_element()));
}

/// Copies a random sample of the live rows, without a pass over all their places.
OwnedMatrix sample_rows(const ListStore& lists, std::int64_t count, Random& random) {
  std::vector<std::int64_t> numbers =
      sample_numbers(lists.rows(), std::min(count, lists.rows()), random);
  const std::vector<Place> places = lists.places_of(numbers);
  OwnedMatrix rows(lists.layout().decoded_element(), std::ssize(places), lists.view().dim);
  lists.read_rows(places, rows.row(0));
  return rows;
}

}  // namespace

bool has_outgrown_its_kind(const Snapshot& snapshot) {
  return snapshot.settings.kind == Kind::exact && !snapshot.upkeep.named_kind &&
         snapshot.has_originals() && snapshot.rows() >= fewest_rows_for_lists;
}

std::optional<Training> training_for_growth(const Snapshot& snapshot, std::int64_t added) {
  // Centroids gain little from being trained on more rows each than this.
  constexpr std::int64_t enough_per_list = 128;
  const Upkeep& upkeep = snapshot.upkeep;
  const std::int64_t rows = snapshot.rows();
  if (upkeep.created && has_outgrown_its_kind(snapshot)) {
    return Training{{Kind::ivf_flat, lists_while_growing(snapshot, added)}, grown};
  }
  // A frame and centroids that were trained on a handful of rows would slow the index for good.
  // While it is this small, rebuilding it costs little more than the update did.
  if (snapshot.has_originals() && upkeep.trained_rows < frame_sample_rows &&
      rows > 2 * upkeep.trained_rows) {
    return Training{{snapshot.settings.kind, upkeep.named_lists}, grown};
  }
  if (!keeps_its_lists_fit(snapshot) || rows < growth_between_trainings * upkeep.trained_rows ||
      rows < frame_sample_rows) {
    return std::nullopt;
  }
  const std::int64_t fixed = fixed_lists(snapshot);
  if (fixed != 0 && upkeep.trained_rows >= enough_per_list * fixed) return std::nullopt;
  return Training{{snapshot.settings.kind, lists_while_growing(snapshot, added)}, grown};
}

std::optional<Training> training_for_drift(const Snapshot& snapshot) {
  constexpr double most_slowing = 1.6;
  const Upkeep& upkeep = snapshot.upkeep;
  const std::int64_t rows = snapshot.rows();
  // Waiting for a sixteenth of the rows to change bounds the cost of data that no training suits.
  if (!keeps_its_lists_fit(snapshot) || rows < 2 * frame_sample_rows ||
      16 * upkeep.untrained_rows < rows) {
    return std::nullopt;
  }
  // A new index would scan more rows too, in proportion to its size or, with more lists, its root.
  const std::int64_t fixed = fixed_lists(snapshot);
  const double growth =
      std::max(1.0, static_cast<double>(rows) /
                        static_cast<double>(std::max<std::int64_t>(1, upkeep.trained_rows)));
  const double if_trained = upkeep.trained_work * (fixed != 0 ? growth : std::sqrt(growth));
  if (snapshot.scanned_rows() <= most_slowing * if_trained) return std::nullopt;
  if (growth > 2)
    return Training{{snapshot.settings.kind, lists_while_growing(snapshot, 0)}, grown};
  return Training{{snapshot.settings.kind, fixed}, "its rows have drifted from its centroids"};
}

std::optional<Training> training_for_frame(const Snapshot& snapshot) {
  const bool may_train = snapshot.settings.kind == Kind::exact ? snapshot.has_originals()
                                                               : keeps_its_lists_fit(snapshot);
  if (!may_train || snapshot.rows() < frame_sample_rows) return std::nullopt;
  const ListStore& lists = *snapshot.stores.originals;
  Random random(snapshot.settings.seed);
  const OwnedMatrix sample = sample_rows(lists, frame_sample_rows, random);
  if (lists.frame().serves_as(
          Frame::fit(snapshot.backend(), snapshot.settings.metric, sample.matrix()))) {
    return std::nullopt;
  }
  return Training{{snapshot.settings.kind, fixed_lists(snapshot)},
                  "its rows have changed in scale or offset"};
}

}  // namespace halfnn::engine
