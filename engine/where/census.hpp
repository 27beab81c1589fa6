// Counts the rows that match a query's terms from the sorted columns, without reading the rows.
#pragma once

#include <deque>
#include <map>
#include <memory_resource>
#include <unordered_map>

#include "attributes/table.hpp"
#include "where/bands.hpp"

namespace halfnn::engine {

/// The records that meet some terms, one from each alternative of a clause. They include every row
/// that meets the clause. Queries that have those terms in common share their candidates.
struct Candidates {
  std::pmr::vector<kernels::Term> terms;  ///< These form a clause of their own.
  /// With several terms, a run's `through` is the number of its term. Otherwise it is -1.
  std::pmr::vector<kernels::Run> runs;
  std::int64_t count = 0;
  int number = 0;  ///< The candidates of one census are numbered from 0.
};

/// What a census has found for one query.
struct Count {
  /// About what share of the rows match, if different attributes are independent.
  float share = 1;
  /// Bands give only an estimate of a range's share, and the truth is at least this much of that.
  float certainty = 1;
  std::int16_t clause = 0;  ///< The first term of the clause that the candidates are for.
  /// If this is not 0, the candidates are the first of so many bands, which lie side by side.
  std::uint8_t bands = 0;
  /// Whether a candidate that is not hidden may yet fail the query's terms.
  bool needs_test = true;
  /// This is null if no attribute is tested, or if the count was a rough one.
  const Candidates* candidates = nullptr;
  std::int64_t records = 0;  ///< The number of records in all the `sets`.

  /// The sets that together include every row that matches. No record is in two of them.
  std::span<const Candidates> sets() const {
    return {candidates, static_cast<std::size_t>(candidates == nullptr ? 0 : std::max(1, +bands))};
  }
};

class Census {
 public:
  /// The table and the pool must outlive the census. `rows` is the size of the whole index.
  Census(const AttributeTable& table, std::span<const std::int64_t> pool, std::int64_t rows)
      : table_(table),
        pool_(pool),
        rows_(static_cast<float>(std::max<std::int64_t>(rows, 1))),
        largest_(table.segments().last(std::min<std::size_t>(2, table.segments().size()))) {}

  /// From now on, the ranges that these bands cover get them as their candidates.
  void use_bands(Bands bands);

  Count count(std::span<const kernels::Term> terms);

  /// Gives the share in a few nanoseconds, if every term is a wide range, and otherwise 0. Each
  /// query may have such a range of its own, and would then gain nothing from its candidates.
  float rough_share(std::span<const kernels::Term> terms) const;

  int candidate_sets() const { return sets_; }

 private:
  using Key = std::array<std::int64_t, 3>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const {
      constexpr std::uint64_t odd = 0x9e3779b97f4a7c15U;
      return (static_cast<std::uint64_t>(key[0]) * odd + key[1]) * odd + key[2];
    }
  };

  struct BandedColumn {
    Bands bands;
    std::vector<Candidates> sets;
    /// The number of records before each band, followed by the number of all.
    std::vector<std::int64_t> before;
  };

  Candidates new_candidates();
  Candidates meeting(const kernels::Term& term);
  /// Returns a count with no candidates unless some bands cover the term.
  Count in_bands(const kernels::Term& term) const;
  const Candidates& of_term(const kernels::Term& term);
  const Candidates& of_any(const std::vector<const Candidates*>& alternatives);
  void add_runs(Candidates& to, int column, std::int64_t low, std::int64_t high) const;

  const AttributeTable& table_;
  std::span<const std::int64_t> pool_;
  float rows_;
  /// The two oldest segments. The others hold less than a 50th of the records.
  std::span<const std::shared_ptr<const Segment>> largest_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::deque<Candidates> held_{&memory_};
  std::vector<BandedColumn> banded_;
  int sets_ = 0;
  std::pmr::unordered_map<Key, const Candidates*, KeyHash> by_term_{&memory_};
  std::map<std::vector<const Candidates*>, const Candidates*> by_alternatives_;
  std::vector<const Candidates*> fewest_;  ///< Working room: the best term of each alternative.
};

}  // namespace halfnn::engine
