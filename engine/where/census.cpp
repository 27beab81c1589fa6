#include "where/census.hpp"

#include <algorithm>

namespace halfnn::engine {
namespace {

using kernels::Term;

/// Calls `use(low, high)` for each interval of the values that meet a term on an attribute.
template <class Use>
void for_each_interval(const Term& term, std::span<const std::int64_t> pool, const Use& use) {
  std::int64_t after = INT64_MIN + 1;
  bool reaches_end = false;
  const auto visit = [&](std::int64_t low, std::int64_t high) {
    if (!term.negated) return use(low, high);
    if (low > after) use(after, low - 1);
    reaches_end = high == INT64_MAX;
    after = reaches_end ? high : high + 1;
  };
  if (term.form == Term::Form::interval) {
    if (term.low <= term.high) visit(term.low, term.high);
  } else {
    for (std::int64_t i = term.low; i < term.high; i += 2)
      visit(pool[i], i + 1 < term.high ? pool[i + 1] - 1 : INT64_MAX);
  }
  if (term.negated && !reaches_end) use(after, INT64_MAX);
}

/// Combines the shares of a query's terms into the share of the rows that meet them all.
class ShareProduct {
 public:
  void add(float share, Term::Ends ends) {
    all_ *= std::min(share, 1.0F);
    if (ends != Term::Ends::nothing) any_ += std::exchange(all_, 1) * (1 - any_);
    if (ends == Term::Ends::clause) clauses_ *= std::exchange(any_, 0);
  }
  float share() const { return clauses_; }

 private:
  float all_ = 1;
  float any_ = 0;
  float clauses_ = 1;
};

}  // namespace

void Census::use_bands(Bands bands) {
  BandedColumn& own = banded_.emplace_back(BandedColumn{std::move(bands), {}, {0}});
  own.sets.reserve(own.bands.count());
  for (int band = 0; band < own.bands.count(); ++band) {
    own.sets.push_back(meeting(own.bands.term_of(band)));
    own.before.push_back(own.before.back() + own.sets.back().count);
  }
}

Count Census::in_bands(const Term& term) const {
  for (const BandedColumn& own : banded_) {
    if (own.bands.column() != term.column) continue;
    const auto [first, count] = own.bands.covering(term);
    if (count == 0) break;
    const std::int64_t records = own.before[first + count] - own.before[first];
    // A range takes in all of its inner bands, and about half of each outer one.
    const auto inner =
        static_cast<float>(count <= 2 ? 0 : own.before[first + count - 1] - own.before[first + 1]);
    const float matching =
        count == 1 ? static_cast<float>(records) / 8 : (inner + static_cast<float>(records)) / 2;
    return {.share = matching / rows_,
            .certainty = inner / std::max(matching, 1.0F),
            .bands = static_cast<std::uint8_t>(count),
            .candidates = &own.sets[first],
            .records = records};
  }
  return {};
}

Count Census::count(std::span<const Term> terms) {
  Count found;
  const auto consider = [&](const Count& other, std::int16_t clause) {
    if (found.candidates != nullptr && other.records >= found.records) return;
    found = other;
    found.clause = clause;
  };
  // Bands can stand only for a term that every matching row meets.
  const bool may_use_bands =
      !banded_.empty() && std::ranges::count(terms, Term::Ends::alternative, &Term::ends) == 0;
  ShareProduct product;
  float certainty = 1;
  const Candidates* fewest = nullptr;
  std::int16_t clause = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Term& term = terms[i];
    if (const Count banded = may_use_bands ? in_bands(term) : Count{}; banded.bands > 0) {
      product.add(banded.share, term.ends);
      certainty *= banded.certainty;
      consider(banded, clause);
    } else if (term.column != Term::id_column) {
      const Candidates& own = of_term(term);
      product.add(static_cast<float>(own.count) / rows_, term.ends);
      if (fewest == nullptr || own.count < fewest->count) fewest = &own;
    }
    if (term.ends != Term::Ends::nothing && fewest != nullptr)
      fewest_.push_back(std::exchange(fewest, nullptr));
    if (term.ends != Term::Ends::clause) continue;
    if (!fewest_.empty()) {
      const Candidates& any = fewest_.size() == 1 ? *fewest_.front() : of_any(fewest_);
      consider({.candidates = &any, .records = any.count}, clause);
      fewest_.clear();
    }
    clause = static_cast<std::int16_t>(i + 1);
  }
  found.share = product.share();
  found.certainty = certainty;
  const auto is_a_test = [](const Term& term) {
    return term.column != Term::id_column || term.negated;
  };
  found.needs_test = found.candidates == nullptr || found.bands > 0 ||
                     std::ranges::count_if(terms, is_a_test) != std::ssize(found.candidates->terms);
  return found;
}

float Census::rough_share(std::span<const Term> terms) const {
  constexpr float narrowest = 1.0F / 16;
  ShareProduct product;
  for (const Term& term : terms) {
    if (term.column == Term::id_column) continue;
    if (term.form != Term::Form::interval || term.negated || term.low >= term.high) return 0;
    float rows = 0;
    for (const auto& segment : largest_) {
      const ValueOrder& order = segment->order(term.column);
      rows += (order.share_up_to(term.high) - order.share_up_to(term.low - 1)) *
              static_cast<float>(segment->records().count());
    }
    if (rows < narrowest * rows_) return 0;
    product.add(rows / rows_, term.ends);
  }
  return product.share();
}

Candidates Census::new_candidates() {
  return {std::pmr::vector<Term>(&memory_), std::pmr::vector<kernels::Run>(&memory_), 0, sets_++};
}

Candidates Census::meeting(const Term& term) {
  Candidates own = new_candidates();
  own.terms.emplace_back(term).ends = Term::Ends::clause;
  for_each_interval(term, pool_, [&](std::int64_t low, std::int64_t high) {
    add_runs(own, term.column, low, high);
  });
  return own;
}

const Candidates& Census::of_term(const Term& term) {
  const Key key{term.low, term.high,
                8 * term.column + 2 * static_cast<int>(term.form) + (term.negated ? 1 : 0)};
  const Candidates*& known = by_term_[key];
  if (known == nullptr) known = &held_.emplace_back(meeting(term));
  return *known;
}

const Candidates& Census::of_any(const std::vector<const Candidates*>& alternatives) {
  const Candidates*& known = by_alternatives_[alternatives];
  if (known != nullptr) return *known;
  Candidates& own = held_.emplace_back(new_candidates());
  for (const Candidates* one : alternatives) {
    for (kernels::Run run : one->runs) {
      run.through = static_cast<std::int32_t>(own.terms.size());
      own.runs.push_back(run);
    }
    own.terms.push_back(one->terms.front());
    own.terms.back().ends = Term::Ends::alternative;
    own.count += one->count;
  }
  own.terms.back().ends = Term::Ends::clause;
  return *(known = &own);
}

void Census::add_runs(Candidates& to, int column, std::int64_t low, std::int64_t high) const {
  std::int32_t number = 0;
  for (const auto& segment : table_.segments()) {
    const auto [first, count] = segment->order(column).between(low, high);
    if (count > 0) to.runs.push_back({0, number, column, first, count, -1});
    to.count += count;
    ++number;
  }
}

}  // namespace halfnn::engine
