// Cuts the values of an attribute into bands, through which queries with overlapping ranges share
// their candidates.
//
// If each query of a large batch has a range of its own, such as of dates, no two have the same
// candidates, although many want each row. A query that takes the few bands that its range overlaps
// gets a few more rows, which fail its test. In return each band is found and read once for all.
#pragma once

#include <functional>
#include <vector>

#include "attributes/table.hpp"
#include "where/query_terms.hpp"

namespace halfnn::engine {

class Bands {
 public:
  /// A smaller batch than this gets no bands.
  static constexpr std::int64_t fewest_queries = 128;

  /// Consecutive bands.
  struct Stretch {
    int first = 0;
    int count = 0;
  };

  /// Gives the most rows that a band may have, for ranges that typically match so many.
  using WidestBand = std::function<double(double rows)>;

  /// Cuts each attribute on which the queries have many different ranges, if that is worthwhile.
  static std::vector<Bands> for_batch(const AttributeTable& table, const QueryTerms& terms,
                                      std::int64_t queries, const WidestBand& widest);

  int column() const { return column_; }
  int count() const { return static_cast<int>(starts_.size()); }

  /// The term that the rows of a band meet.
  kernels::Term term_of(int band) const {
    return {starts_[band], band + 1 < count() ? starts_[band + 1] - 1 : highest_, column_};
  }

  /// Returns the bands that hold every row that meets a term on this column. There are none unless
  /// the term is a range that few bands cover.
  Stretch covering(const kernels::Term& term) const;

 private:
  Bands(const AttributeTable& table, const kernels::Term& whole, std::int64_t rows_each);

  int column_;
  std::vector<std::int64_t> starts_;  ///< The lowest value of each band.
  std::int64_t highest_;
};

}  // namespace halfnn::engine
