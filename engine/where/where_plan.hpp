// Chooses for each query how to find its nearest rows among those that match.
#pragma once

#include "where/routes.hpp"
#include "where/survey.hpp"

namespace halfnn::engine {

/// What a plan may take into account besides each query's own conditions.
struct Circumstances {
  std::int64_t batch = 1;
  /// If this is null, a query's route depends neither on the rest of its batch nor on earlier ones.
  SurveyHistory* history = nullptr;
  /// Whether an audit will check the batch before it returns. The excluded ids then need not be
  /// taken for each query's nearest rows, and a sample of the queries may stand for all.
  bool is_checked = false;
};

/// The snapshot must outlive the plan, and only one thread may use a plan and its subsets.
class WherePlan {
 public:
  /// The restrictions must have been checked. The queries must have arrived. If there are none, the
  /// plan is for a single one about which nothing is known.
  WherePlan(const Snapshot& snapshot, const kernels::Matrix& queries,
            std::span<const Restriction> restrictions, const Aim& aim, Circumstances circumstances);

  /// The plan of the queries with these numbers, in that order. Each keeps its route.
  WherePlan subset(std::span<const std::int64_t> numbers) const;
  /// The same queries, with routes that leave out no matching row.
  WherePlan widened() const;

  const QueryTerms& terms() const { return terms_; }
  std::int64_t queries() const { return routes_.queries(); }
  const Route& route(std::int64_t query) const { return routes_.of(query); }
  const Routes& routes() const { return routes_; }
  const Aim& aim() const { return aim_; }
  const Circumstances& circumstances() const { return circumstances_; }
  int candidate_sets() const { return census_->candidate_sets(); }
  /// Whether any query may miss some of its true hits.
  bool is_approximate() const;

 private:
  WherePlan(const WherePlan& like, QueryTerms terms, Routes routes);

  void count_rows(const WhereCosts& costs);
  void find_route(std::int64_t query, Route& route) const;
  /// Gives a large batch one route, if a sample of its queries all have wide ranges of about one
  /// share.
  bool share_a_route();
  /// Lists the rows of each query for which that costs little more than its scan.
  void choose_routes(const WhereCosts& costs);
  /// Lets queries reach further where the matching rows are scarce near them, and returns whether
  /// any did.
  bool survey(const kernels::Matrix& queries);
  /// Raises the reach of queries that are too few to repay a search of their own.
  void join_reaches(const WhereCosts& costs);
  WhereCosts costs() const;
  /// What a scan costs each of so many queries with this reach.
  double cost_of_scan(const WhereCosts& costs, Reach reach, std::int64_t queries) const;

  const Snapshot* snapshot_;
  Aim aim_;
  Circumstances circumstances_;
  QueryTerms terms_;
  std::shared_ptr<Census> census_;
  Routes routes_;
};

}  // namespace halfnn::engine
