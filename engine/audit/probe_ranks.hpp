// A search of plain rows finds a true neighbour just if it probes the neighbour's list. So once it
// is known how early each query probes those lists, the recall of any number of probes follows
// without a search.
#pragma once

#include <cstdint>
#include <vector>

#include "audit/estimate.hpp"
#include "audit/request.hpp"

namespace halfnn::engine {

class ProbeRanks {
 public:
  /// Whether ranks tell the recall of this request, with this effort or any higher one.
  static bool apply_to(const Snapshot& snapshot, const Request& request, const Effort& effort);

  explicit ProbeRanks(std::int64_t k) : k_(k) {}

  /// Adds queries that are in host memory. Returns false if ties have made the ranks unreliable,
  /// since a row in another list can then stand in for a true neighbour.
  [[nodiscard]] bool add(const Snapshot& snapshot, const kernels::Matrix& queries);

  Estimate recall_of(int probes) const;

 private:
  std::int64_t k_;
  /// For each true neighbour of each query, how many lists the query probes before that row's.
  std::vector<std::int32_t> ranks_;
  std::int64_t tied_ = 0;
};

}  // namespace halfnn::engine
