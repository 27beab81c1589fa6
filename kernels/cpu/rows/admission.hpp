// Tests many rows against the conditions of one query.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/conditions.hpp"

namespace halfnn::kernels::cpu {

/// Moves the places whose rows meet the query's conditions to the front, in order, and returns
/// their number. `ids` is indexed by place.
inline int keep_admitted(const Conditions& conditions, int query, const std::int64_t* ids,
                         std::span<int> places) {
  const auto keep = [&](const auto& admits) {
    std::size_t kept = 0;
    for (const int place : places) {
      places[kept] = place;
      kept += static_cast<std::size_t>(admits(ids[place]));
    }
    places = places.first(kept);
  };
  const std::span terms(conditions.terms_of(query), conditions.terms_each);
  if (std::ranges::count(terms, Term::Ends::alternative, &Term::ends) > 0) {
    keep([&](std::int64_t id) { return conditions.admit(query, id); });
    return static_cast<int>(places.size());
  }
  // Every term must hold, so each is tried on the rows that are left. The values lie far apart, and
  // so short a loop lets many of them be loaded at once.
  const Records records = conditions.records;
  for (const Term& shared : terms) {
    const Term term = shared.for_query(conditions.first_query + query);
    keep([&](std::int64_t id) {
      return term.holds(term.column == Term::id_column ? id : records.of(id).value(term.column),
                        conditions.pool);
    });
  }
  return static_cast<int>(places.size());
}

}  // namespace halfnn::kernels::cpu
