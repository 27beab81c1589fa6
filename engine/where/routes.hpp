// The way in which each query of a batch finds its rows.
#pragma once

#include "kernels/host/arena.hpp"
#include "where/costs.hpp"

namespace halfnn::engine {

struct Route {
  /// Whether a query is compared with every matching row, and with no other. Otherwise it scans the
  /// lists that it reaches, and tests their rows.
  bool is_listed = false;
  Reach reach{};
  std::int64_t queries = 1;  ///< The number of queries that take this route.
  Count count{};
};

/// Queries with the same terms share a route. A large batch for a few tenants thus has few routes,
/// and most of its planning does not grow with its queries.
class Routes {
 public:
  /// Gives all the queries one route.
  explicit Routes(std::int64_t queries) : distinct_(1, {.queries = queries}), queries_(queries) {}

  /// `numbers` gives each query's place among the routes, which are in the order in which the
  /// queries first take them.
  Routes(kernels::ArenaVector<Route> distinct, kernels::ArenaVector<std::int32_t> numbers);

  std::int64_t queries() const { return queries_; }
  std::span<Route> distinct() { return distinct_; }
  std::span<const Route> distinct() const { return distinct_; }

  /// The place of a query's route among the `distinct` ones.
  std::int32_t number_of(std::int64_t query) const {
    return numbers_.empty() ? 0 : numbers_[query];
  }
  const Route& of(std::int64_t query) const { return distinct_[number_of(query)]; }

  /// The routes of these queries, in that order.
  Routes subset(std::span<const std::int64_t> queries) const;
  /// The routes of so many consecutive queries.
  Routes part(std::int64_t first, std::int64_t count) const;
  /// Gives each query a route of its own, whose number is the query's.
  void separate();

 private:
  kernels::ArenaVector<Route> distinct_;
  kernels::ArenaVector<std::int32_t> numbers_;  ///< This may be empty if there is one route.
  std::int64_t queries_;
};

}  // namespace halfnn::engine
