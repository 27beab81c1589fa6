#include "where/bands.hpp"

#include <algorithm>

namespace halfnn::engine {
namespace {

using kernels::Term;

/// A range that overlaps more bands than this has candidates of its own.
constexpr int most_covering = 64;
/// Finding a band takes as long as finding a query's own candidates does, so there must be several
/// queries for each band.
constexpr std::int64_t queries_per_band = 16;
/// A typical range overlaps about this many bands, and one more.
constexpr std::int64_t bands_per_range = 3;
constexpr std::int64_t sampled_queries = 64;

bool is_range(const Term& term) {
  return term.column != Term::id_column && term.form == Term::Form::interval && !term.negated &&
         term.low < term.high;
}

std::int64_t records_meeting(const AttributeTable& table, const Term& range) {
  std::int64_t records = 0;
  for (const auto& segment : table.segments())
    records += segment->order(range.column).between(range.low, range.high).second;
  return records;
}

/// Returns the different ranges that a sample of the queries have at one place among their terms.
/// They are all on the column of the first.
std::vector<Term> sampled_ranges(const QueryTerms& terms, std::int64_t queries, std::size_t place) {
  std::vector<Term> ranges;
  for (std::int64_t i = 0; i < sampled_queries; ++i) {
    const Term& term = terms.of(i * queries / sampled_queries)[place];
    if (is_range(term) && (ranges.empty() || term.column == ranges.front().column) &&
        std::ranges::find(ranges, term) == ranges.end()) {
      ranges.push_back(term);
    }
  }
  return ranges;
}

/// Widens a range to take in those that all the queries have on its column at one place.
Term hull_of(const QueryTerms& terms, std::int64_t queries, std::size_t place, Term hull) {
  for (std::int64_t q = 0; q < queries; ++q) {
    const Term& term = terms.of(q)[place];
    if (!is_range(term) || term.column != hull.column) continue;
    hull.low = std::min(hull.low, term.low);
    hull.high = std::max(hull.high, term.high);
  }
  return hull;
}

}  // namespace

std::vector<Bands> Bands::for_batch(const AttributeTable& table, const QueryTerms& terms,
                                    std::int64_t queries, const WidestBand& widest) {
  std::vector<Bands> all;
  if (queries < fewest_queries) return all;
  for (std::size_t place = 0; place < terms.of(0).size(); ++place) {
    // Queries that have few ranges between them share their candidates as it is.
    const std::vector<Term> ranges = sampled_ranges(terms, queries, place);
    if (2 * std::ssize(ranges) <= sampled_queries ||
        std::ranges::count(all, ranges.front().column, &Bands::column) > 0) {
      continue;
    }
    std::vector<std::int64_t> counts(ranges.size());
    std::ranges::transform(ranges, counts.begin(),
                           [&](const Term& range) { return records_meeting(table, range); });
    const auto median = counts.begin() + std::ssize(counts) / 2;
    std::ranges::nth_element(counts, median);

    const Term hull = hull_of(terms, queries, place, ranges.front());
    const std::int64_t records = records_meeting(table, hull);
    const std::int64_t rows_each =
        1 + std::max(std::min(*median / bands_per_range, records / most_covering),
                     records * queries_per_band / queries);
    if (static_cast<double>(rows_each) <= widest(static_cast<double>(*median)))
      all.push_back(Bands(table, hull, rows_each));
  }
  return all;
}

// Every segment gives its own cuts, because the newest rows often have values that no others do.
Bands::Bands(const AttributeTable& table, const Term& whole, std::int64_t rows_each)
    : column_(whole.column), starts_{whole.low}, highest_(whole.high) {
  for (const auto& segment : table.segments()) {
    const ValueOrder& order = segment->order(column_);
    const auto [first, records] = order.between(whole.low, whole.high);
    std::int64_t last = kernels::missing_value;
    for (std::int64_t passed = rows_each; passed < records; passed += rows_each) {
      // A value that fills more than a band has one to itself.
      const std::int64_t value = order.value_at(first + passed);
      starts_.push_back(std::exchange(last, value) == value && value < highest_ ? value + 1
                                                                                : value);
    }
  }
  std::ranges::sort(starts_);
  starts_.erase(std::unique(starts_.begin(), starts_.end()), starts_.end());
}

Bands::Stretch Bands::covering(const Term& term) const {
  if (!is_range(term) || term.low < starts_.front() || term.high > highest_) return {};
  // The ranges of a batch are in no order, so a branch in these searches would seldom be predicted.
  const std::int64_t* first = starts_.data();
  const std::int64_t* last = first;
  for (std::size_t left = starts_.size(); left > 1; left -= left / 2) {
    first = first[left / 2] <= term.low ? first + left / 2 : first;
    last = last[left / 2] <= term.high ? last + left / 2 : last;
  }
  const auto overlapped = static_cast<int>(last - first + 1);
  return {static_cast<int>(first - starts_.data()), overlapped <= most_covering ? overlapped : 0};
}

}  // namespace halfnn::engine
