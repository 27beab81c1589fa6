// The queries on which an index measures its curves, and the upkeep of its held-out rows.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/sampling.hpp"
#include "store/snapshot.hpp"

namespace halfnn::engine {

/// This many queries measure a recall of 0.95 at k = 1 to within 0.01.
inline constexpr std::int64_t calibration_queries = 4096;
/// A small index holds out no more than one row in this many.
inline constexpr std::int64_t rows_per_held_out = 4;
/// With fewer queries than this, a recall curve is little more than a guess.
inline constexpr std::int64_t fewest_calibration_queries = 200;

class SampleQueries {
 public:
  /// Takes up to `most` of the index's tuning queries or, if it has none, of its held-out rows.
  SampleQueries(const Snapshot& whole, std::int64_t most);

  /// Takes the rows that have these ids, leaving out any that the index lacks.
  SampleQueries(const Snapshot& whole, std::span<const std::int64_t> ids);

  kernels::Matrix matrix() const { return held_->matrix().slice(0, count_); }
  const std::shared_ptr<const OwnedMatrix>& held() const { return held_; }

  /// The id of each query, if the queries are rows of the index. Otherwise it is empty.
  std::span<const std::int64_t> own_ids() const { return own_ids_; }

 private:
  void read(const Snapshot& whole, std::span<const Place> places);

  std::shared_ptr<const OwnedMatrix> held_;
  std::int64_t count_ = 0;
  std::vector<std::int64_t> own_ids_;
};

/// Checks a caller's tuning queries, and returns them once they have arrived.
kernels::Matrix checked_tuning_queries(const Compute& compute, View view, Metric metric, int dim,
                                       Stream stream);

/// Copies as many of the tuning queries as an index keeps, in random order.
std::shared_ptr<const OwnedMatrix> kept_tuning_queries(const kernels::Matrix& queries, int threads,
                                                       Random& random);

/// Keeps the held-out rows a fair sample as rows with these new ids join an index of `rows` rows.
void admit_held_out(std::vector<std::int64_t>& held_out, std::span<const std::int64_t> ids,
                    std::int64_t rows, Random& random);

}  // namespace halfnn::engine
