// Measures the recall curves of an index.
#pragma once

#include <cstdint>
#include <functional>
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

/// The queries on which recall is measured: up to `most` of an index's tuning queries or, if it has
/// none, of its held-out rows.
class SampleQueries {
 public:
  SampleQueries(const Snapshot& whole, std::int64_t most);

  kernels::Matrix matrix() const { return held_->matrix().slice(0, count_); }
  const std::shared_ptr<const OwnedMatrix>& held() const { return held_; }

  /// The id of each query, if the queries are rows of the index. Otherwise it is empty.
  std::span<const std::int64_t> own_ids() const { return own_ids_; }

 private:
  std::shared_ptr<const OwnedMatrix> held_;
  std::int64_t count_;
  std::vector<std::int64_t> own_ids_;
};

/// Gives the list that holds each id.
using ListsOf = std::function<std::vector<std::int32_t>(std::span<const std::int64_t>)>;

/// Finds each query's true neighbours by exact search, and counts how many probes reach them.
///
/// Where the queries are rows of the index, `own_ids` gives their ids, which do not count as
/// neighbours. The queries are in random order.
Curves calibrate(const Snapshot& snapshot, const kernels::Matrix& queries,
                 std::span<const std::int64_t> own_ids, const ListsOf& lists_of,
                 const Progress& progress, int searches_at_once = 1);

/// Measures recall against probes for `part`, which is either `whole` or a filtered view of it. It
/// uses up to `queries` of the tuning queries or held-out rows of `whole`.
Curves calibrate(const Snapshot& part, const Snapshot& whole, std::int64_t queries,
                 const Progress& progress = {});

/// Keeps the held-out rows a fair sample as `ids` join an index of `rows` rows.
void admit_held_out(std::vector<std::int64_t>& held_out, std::span<const std::int64_t> ids,
                    std::int64_t rows, Random& random);

}  // namespace halfnn::engine
