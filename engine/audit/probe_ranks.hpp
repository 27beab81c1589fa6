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

  /// The true neighbours are found with `truth_probes`.
  ProbeRanks(std::int64_t k, int truth_probes) : k_(k), truth_probes_(truth_probes) {}

  /// Adds queries that are in host memory. Returns false if ties have made the ranks unreliable,
  /// since a row in another list can then stand in for a true neighbour.
  [[nodiscard]] bool add(const Snapshot& snapshot, const kernels::Matrix& queries);

  Estimate recall_of(int probes) const;

 private:
  std::int64_t k_;
  int truth_probes_;
  /// For each true neighbour of each query, how many lists the query probes before that row's.
  std::vector<std::int32_t> ranks_;
  std::int64_t tied_ = 0;
};

}  // namespace halfnn::engine
