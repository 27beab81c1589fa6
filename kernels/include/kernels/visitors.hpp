// Turns the lists that each query probes into the queries that probe each list, on the host.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>

#include "kernels/host/arena.hpp"

namespace halfnn::kernels {

class Visitors {
 public:
  /// Makes every query a visitor of every list.
  explicit Visitors(std::int64_t queries) : queries_(queries) {
    std::iota(queries_.begin(), queries_.end(), 0);
  }

  /// `probed` holds `probes` lists for each query.
  Visitors(std::span<const std::int32_t> probed, int probes, int lists)
      : queries_(probed.size()), starts_(lists + 1) {
    for (const std::int32_t list : probed) ++starts_[list];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (auto query = static_cast<std::int32_t>(probed.size() / probes); query-- > 0;) {
      for (const std::int32_t list : probed.subspan(std::int64_t{query} * probes, probes)) {
        queries_[--starts_[list]] = query;
      }
    }
  }

  /// Returns the queries that probe a list, in rising order.
  std::span<const std::int32_t> of(int list) const {
    if (starts_.empty()) return queries_;
    return std::span(queries_).subspan(starts_[list], starts_[list + 1] - starts_[list]);
  }

 private:
  ArenaVector<std::int32_t> queries_;
  ArenaVector<std::int64_t> starts_;  ///< Empty if every query probes every list.
};

}  // namespace halfnn::kernels
