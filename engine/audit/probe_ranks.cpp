#include "audit/probe_ranks.hpp"

#include <algorithm>

#include "search/search.hpp"

namespace halfnn::engine {

bool ProbeRanks::apply_to(const Snapshot& snapshot, const Request& request, const Effort& effort) {
  constexpr std::int64_t largest_k = 1000;
  // A query whose lists hold too few rows is searched again with more probes.
  return !request.radius && !effort.scans_codes && request.k <= largest_k &&
         snapshot.list_count() > 1 &&
         snapshot.stores.primary().fewest_rows_in(effort.probes) >= request.k &&
         snapshot.rows() > request.k;
}

bool ProbeRanks::add(const Snapshot& snapshot, const kernels::Matrix& queries) {
  // A tie matters only if the row is also missed, so this many cost far less recall than that.
  constexpr double most_tied = 0.005;
  const Neighbors found =
      search_on_host(snapshot, queries, k_ + 1, {truth_probes_}, kernels::OutputForm::addresses);
  const std::size_t first = ranks_.size();
  for (std::int64_t q = 0; q < queries.count; ++q) {
    const std::span keys = found.distances_of(q);
    for (std::int64_t i = 0; i < k_; ++i) {
      ranks_.push_back(kernels::list_in(found.ids_of(q)[i]));
      tied_ += static_cast<int>(kernels::bits_as<std::uint32_t>(keys[i]) ==
                                kernels::bits_as<std::uint32_t>(keys[k_]));
    }
  }
  if (static_cast<double>(tied_) > most_tied * static_cast<double>(ranks_.size())) return false;
  snapshot.backend().searcher().rank_lists(queries, snapshot.centroids.table(),
                                           std::span(ranks_).subspan(first));
  return true;
}

Estimate ProbeRanks::recall_of(int probes) const {
  Tally tally;
  for (auto own = ranks_.begin(); own != ranks_.end(); own += k_) {
    tally.add(std::count_if(own, own + k_, [&](std::int32_t rank) { return rank < probes; }), k_);
  }
  return tally.estimate();
}

}  // namespace halfnn::engine
