// The ways to search under conditions, the effort that each takes, and about what it costs.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/where/matcher.hpp"
#include "store/snapshot.hpp"
#include "where/census.hpp"

namespace halfnn::engine {

/// The options of a search that bear on its effort.
struct Aim {
  std::int64_t k = 0;
  std::optional<double> recall{};
  std::optional<std::int64_t> probes{};
  std::optional<std::int64_t> rerank{};

  static Aim of(const SearchOptions& options) {
    return {options.k, options.recall, options.probes, options.rerank};
  }
};

/// How far a scan must reach for the rows that match.
///
/// If one row in n matches, a query's k hits lie among its k n nearest rows, and the curves say how
/// many lists hold those. The n of a level is about 2 to its power.
struct Reach {
  static constexpr std::uint8_t every_list = 63;

  std::uint8_t level = 0;
  /// The number of excluded ids, which are taken to be the query's nearest rows.
  std::uint8_t skipped = 0;

  /// Each level serves shares a little below its own, so that round shares lie well inside one.
  static constexpr float slack = 1.1F;

  static std::uint8_t level_for(float share) {
    const int exponent = static_cast<int>(std::bit_cast<std::uint32_t>(share * slack) >> 23U) - 127;
    return static_cast<std::uint8_t>(std::clamp<int>(-exponent, 0, every_list));
  }
  float share() const { return level == every_list ? 0 : std::ldexp(1.0F, -level); }
  Effort effort(const Snapshot& snapshot, const Aim& aim, const Boost& boost = {}) const;
  bool operator==(const Reach&) const = default;
  /// A number that no other reach has.
  int number() const { return 256 * skipped + level; }
};

/// The store whose rows give a search its distances.
const ListStore& ranked_store(const Snapshot& snapshot, const Aim& aim);

/// The shape of the lists in which a store's rows are gathered.
kernels::Lists gathered_shape(const ListStore& store);

/// Each cost is in nanoseconds for one query. It is infinite for a way that is not open.
class WhereCosts {
 public:
  /// The snapshot must outlive this object.
  WhereCosts(const Snapshot& snapshot, const Aim& aim, std::int64_t batch);

  /// What it costs a whole batch to be searched in one more part.
  double of_a_part() const { return 4 * scanner_.call; }
  /// The most rows that may be gathered at once, and the number that it is best to.
  std::int64_t most_gathered() const { return most_gathered_; }
  std::int64_t best_gathered() const { return best_gathered_; }

  /// Scanning for one of so many queries that have the same reach.
  double of_scan(Reach reach, std::int64_t queries) const;

  /// Computing the distance of each matching row by itself.
  double of_ranking(const Count& count) const {
    if (count.candidates == nullptr || !can_rank_) return INFINITY;
    const auto candidates = static_cast<double>(count.records);
    return candidates * ranker_.test + std::min(candidates, count.share * rows_) * ranker_.distance;
  }

  /// Gathering each set of candidates in a list, and scanning that for all the queries that share
  /// it.
  double of_gathering(const Count& count, std::int64_t sharers) const {
    if (count.candidates == nullptr || count.records >= most_gathered_) return INFINITY;
    const auto rows = static_cast<double>(count.records);
    return rows * (scanner_.product + gathered_row_ / static_cast<double>(sharers)) +
           gathered_query_;
  }

  /// The most rows in a band, if the ranges typically match so many. Testing the rows that a query
  /// does not want must cost little beside ranking the others and finding its own candidates.
  double widest_band(double rows) const {
    constexpr double finding = 400;
    if (!can_rank_ && most_gathered_ == 0) return 0;
    return (rows * ranker_.distance / 4 + finding) / ranker_.test;
  }

 private:
  const Snapshot& snapshot_;
  Aim aim_;
  double rows_;
  const ListStore& ranked_;
  kernels::MatchCosts scanner_;
  kernels::MatchCosts ranker_;  ///< These are the host's if the ranked rows lie there.
  bool can_rank_;
  double gathered_row_;
  double gathered_query_;  ///< What a query costs whatever the number of its rows.
  std::int64_t most_gathered_ = 0;
  std::int64_t best_gathered_ = 0;
};

}  // namespace halfnn::engine
