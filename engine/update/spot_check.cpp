#include "update/spot_check.hpp"

#include <algorithm>

#include "audit/trial.hpp"
#include "recall/sample.hpp"

namespace halfnn::engine {
namespace {

constexpr std::int64_t most_recent = 96;

/// How far the recall of these queries is below its goal, less the error of measuring it.
double sure_shortfall(const Snapshot& snapshot, const SampleQueries& sample) {
  constexpr double k = 10;
  // A row always finds itself, which is one hit more than a query would have.
  const double hits = sample.own_ids().empty() ? k : k + 1;
  Trial trial(snapshot, sample.matrix(), {.k = static_cast<std::int64_t>(hits)},
              sample.matrix().count);
  trial.grow_to(sample.matrix().count);
  const Estimate recall = trial.unboosted();
  return (1 - recall.mean - 2 * recall.error) * hits / k - (1 - trial.goal());
}

}  // namespace

std::int64_t rows_between_spot_checks(const Upkeep& upkeep) {
  return std::max<std::int64_t>(upkeep.measured_rows / 16, most_recent);
}

void note_recent(Snapshot& snapshot, std::span<const std::int64_t> ids, Random& random) {
  const std::int64_t among = std::max(rows_between_spot_checks(snapshot.upkeep), std::ssize(ids));
  const std::int64_t count = (std::ssize(ids) * most_recent + below(among, random)) / among;
  for (const std::int64_t i : sample_numbers(std::ssize(ids), count, random)) {
    snapshot.recall.sample.recent.push_back(ids[i]);
  }
}

bool fails_spot_check(const Snapshot& snapshot) {
  // New curves are worth measuring once the recall over all queries has lost about this much.
  constexpr double most_loss = 0.002;
  constexpr std::int64_t usual_queries = 256;
  if (!snapshot.is_approximate() || snapshot.rows() < 2) return false;
  if (const auto& recent = snapshot.recall.sample.recent; 3 * std::ssize(recent) >= most_recent) {
    const SampleQueries sample(snapshot, recent);
    const double share =
        static_cast<double>(snapshot.upkeep.changed_rows) / static_cast<double>(snapshot.rows());
    if (3 * sample.matrix().count >= most_recent)
      return std::min(1.0, share) * sure_shortfall(snapshot, sample) > most_loss;
  }
  return sure_shortfall(snapshot, SampleQueries(snapshot, usual_queries)) > most_loss;
}

}  // namespace halfnn::engine
