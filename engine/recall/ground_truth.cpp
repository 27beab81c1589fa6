#include "recall/ground_truth.hpp"

#include <utility>

#include "base/fail.hpp"
#include "recall/sample.hpp"
#include "search/search.hpp"

namespace halfnn::engine {

void drop_originals(Snapshot& snapshot) {
  if (!snapshot.stores.is_compressed() || !snapshot.has_originals()) return;
  if (snapshot.rows() == 0) {
    fail(ErrorCode::invalid_argument,
         "an index with no rows cannot drop its originals, since it could never be trained");
  }
  const SampleQueries sample(snapshot, GroundTruth::most_queries);
  GroundTruth ground_truth{true_neighbors(snapshot, sample.matrix(), GroundTruth::most_rows), {}};
  for (std::int64_t q = 0; q < ground_truth.nearest.queries; ++q) {
    ground_truth.radii.push_back(ground_truth.nearest.distances_of(q).back());
  }
  if (!snapshot.recall.sample.tuning) {
    snapshot.recall.sample.tuning = sample.held();
    snapshot.recall.sample.held_out.assign(sample.own_ids().begin(), sample.own_ids().end());
  }
  snapshot.recall.ground_truth = std::make_shared<const GroundTruth>(std::move(ground_truth));
  snapshot.stores.originals.reset();
}

}  // namespace halfnn::engine
