#include "where/where_plan.hpp"

#include <algorithm>

#include "search/search.hpp"

namespace halfnn::engine {
namespace {

/// A plan that must be repeatable is made for a batch of this size.
constexpr std::int64_t usual_batch = 100;

std::int64_t whole_rows(const Snapshot& snapshot) {
  return snapshot.filtered ? snapshot.filtered->whole_rows : snapshot.rows();
}

}  // namespace

WherePlan::WherePlan(const Snapshot& snapshot, const kernels::Matrix& queries,
                     std::span<const Restriction> restrictions, const Aim& aim,
                     Circumstances circumstances)
    : snapshot_(&snapshot),
      aim_(aim),
      circumstances_(circumstances),
      terms_(snapshot.attributes, restrictions, std::max<std::int64_t>(1, queries.count),
             circumstances.is_checked),
      census_(std::make_shared<Census>(snapshot.attributes, terms_.pool(), whole_rows(snapshot))),
      routes_(std::max<std::int64_t>(1, queries.count)) {
  const WhereCosts known = costs();
  count_rows(known);
  choose_routes(known);
  if (!is_approximate()) return;
  if (naming_bad_queries(snapshot, queries, [&] { return survey(queries); })) choose_routes(known);
  if (circumstances.history != nullptr && routes_.distinct().size() > 1) join_reaches(known);
}

WherePlan::WherePlan(const WherePlan& like, QueryTerms terms, Routes routes)
    : snapshot_(like.snapshot_),
      aim_(like.aim_),
      circumstances_(like.circumstances_),
      terms_(std::move(terms)),
      census_(like.census_),
      routes_(std::move(routes)) {}

WherePlan WherePlan::subset(std::span<const std::int64_t> numbers) const {
  return {*this, terms_.subset(numbers), routes_.subset(numbers)};
}

WherePlan WherePlan::widened() const {
  WherePlan wide = *this;
  wide.routes_.separate();
  wide.circumstances_.batch = queries();
  for (std::int64_t q = 0; q < queries(); ++q) {
    Route& route = wide.routes_.distinct()[q];
    route.reach.level = Reach::every_list;
    route.count = census_->count(terms_.of(q));
  }
  wide.choose_routes(wide.costs());
  return wide;
}

bool WherePlan::is_approximate() const {
  return !std::ranges::all_of(routes_.distinct(), &Route::is_listed);
}

WhereCosts WherePlan::costs() const {
  return {*snapshot_, aim_, circumstances_.history != nullptr ? circumstances_.batch : usual_batch};
}

void WherePlan::find_route(std::int64_t query, Route& route) const {
  // More excluded ids than this are unlikely to be a query's nearest, and count only as a share.
  constexpr std::int64_t most_skipped = 100;
  // A rough count may lead to another route than an exact one.
  const bool may_be_rough = circumstances_.history != nullptr && !terms_.are_shared();
  route.count.share = may_be_rough ? census_->rough_share(terms_.of(query)) : 0;
  if (route.count.share == 0) route.count = census_->count(terms_.of(query));
  if (const std::int64_t excluded = terms_.excluded_by(query); excluded > 0) {
    const auto rows = static_cast<float>(std::max<std::int64_t>(1, whole_rows(*snapshot_)));
    route.count.share *= std::max(1 - static_cast<float>(excluded) / rows, 1 / rows);
    if (!circumstances_.is_checked) {
      route.reach.skipped = static_cast<std::uint8_t>(
          std::min(excluded <= 10 ? excluded : kernels::round_up(excluded, 10), most_skipped));
    }
  }
  route.reach.level = Reach::level_for(route.count.share * route.count.certainty);
}

bool WherePlan::share_a_route() {
  constexpr std::int64_t sampled = 256;
  if (!circumstances_.is_checked || queries() < 4 * sampled) return false;
  const Route& first = route(0);
  const auto agrees = [&](std::int64_t query) {
    Route route;
    find_route(query, route);
    return route.count.candidates == nullptr && route.reach == first.reach;
  };
  for (std::int64_t i = 0; i < sampled; ++i) {
    if (!agrees(i * (queries() - 1) / (sampled - 1))) return false;
  }
  return std::ranges::all_of(terms_.extreme_queries(), agrees);
}

void WherePlan::count_rows(const WhereCosts& costs) {
  find_route(0, routes_.distinct().front());
  if (terms_.are_shared() || share_a_route()) return;
  if (circumstances_.history != nullptr && circumstances_.batch >= Bands::fewest_queries) {
    const auto widest = [&](double rows) { return costs.widest_band(rows); };
    for (Bands& bands : Bands::for_batch(snapshot_->attributes, terms_, queries(), widest))
      census_->use_bands(std::move(bands));
  }
  kernels::ArenaVector<std::int32_t> numbers(queries());
  kernels::ArenaVector<Route> distinct;
  distinct.reserve(queries());
  // Many queries may have the same terms, as those of one tenant do.
  std::array<std::int32_t, 1024> recent{};
  for (std::int32_t q = 0; q < queries(); ++q) {
    const std::span own = terms_.of(q);
    std::int32_t& like = recent[kernels::home_slot(own.front().low, recent.size())];
    if (q > 0 && std::ranges::equal(own, terms_.of(like))) {
      numbers[q] = numbers[like];
      continue;
    }
    like = q;
    numbers[q] = static_cast<std::int32_t>(distinct.size());
    find_route(q, distinct.emplace_back());
  }
  routes_ = {std::move(distinct), std::move(numbers)};
}

void WherePlan::choose_routes(const WhereCosts& costs) {
  if (census_->candidate_sets() == 0) return;
  const SurveyHistory* history = circumstances_.history;
  // Listed rows give exact results, and need neither a survey nor an audit. Where surveys keep
  // raising the reach, a scan will also cost far more than it seems to.
  const double preference =
      history != nullptr && history->is_uneven() && circumstances_.batch > 1 ? 4 : 1.25;
  std::vector<std::int64_t> sharers(census_->candidate_sets());
  // The fewer queries are left with a reach, the more a scan costs each of them.
  for (int pass = 0; pass < (history != nullptr ? 2 : 1); ++pass) {
    std::array<std::int64_t, Reach::every_list + 1> sizes{};
    for (const Route& route : routes_.distinct()) {
      sizes[route.reach.level] += route.is_listed ? 0 : route.queries;
      if (pass > 0) continue;
      for (const Candidates& set : route.count.sets()) sharers[set.number] += route.queries;
    }
    std::map<int, double> scans;
    // Queries that share their candidates mostly have the same conditions, and so the same choice.
    std::vector<const Route*> latest(sharers.size());
    bool listed_any = false;
    for (Route& route : routes_.distinct()) {
      if (route.is_listed || route.count.candidates == nullptr) continue;
      const Route* like = std::exchange(latest[route.count.candidates->number], &route);
      if (like != nullptr && like->count.share == route.count.share && like->reach == route.reach) {
        route.is_listed = like->is_listed;
        continue;
      }
      const auto [scan, is_new] = scans.try_emplace(route.reach.number());
      if (is_new) scan->second = cost_of_scan(costs, route.reach, sizes[route.reach.level]);
      const std::int64_t shared_by =
          history != nullptr ? sharers[route.count.candidates->number] : 1;
      route.is_listed =
          std::min(costs.of_ranking(route.count), costs.of_gathering(route.count, shared_by)) <=
          preference * scan->second;
      listed_any = listed_any || route.is_listed;
    }
    if (!listed_any || !is_approximate()) return;
  }
}

double WherePlan::cost_of_scan(const WhereCosts& costs, Reach reach, std::int64_t queries) const {
  if (circumstances_.history == nullptr) return costs.of_scan(reach, usual_batch);
  // Queries that are audited together were searched in several batches.
  const std::int64_t together = std::min(queries, circumstances_.batch);
  const bool is_alone = queries == this->queries() || circumstances_.batch == 1;
  // A survey takes about as long as a further part of the search does.
  const bool adds_a_part = !is_alone || circumstances_.history->is_uneven();
  return costs.of_scan(reach, together) +
         (adds_a_part ? costs.of_a_part() / static_cast<double>(together) : 0);
}

bool WherePlan::survey(const kernels::Matrix& queries) {
  const Snapshot& snapshot = *snapshot_;
  if (queries.count == 0 || snapshot.list_count() == 1 || aim_.probes || aim_.recall == 1 ||
      span_of(snapshot.recall.by_probes.own).empty()) {
    return false;
  }
  const auto is_open = [](const Route& route) {
    return !route.is_listed && route.reach.level != Reach::every_list;
  };
  std::int64_t open = 0;
  for (const Route& route : routes_.distinct()) open += is_open(route) ? route.queries : 0;
  SurveyHistory* history = circumstances_.history;
  std::int64_t wanted = history == nullptr || open == 0 ? open : history->wanted_of(open);
  if (wanted == 0) return false;

  std::vector<std::int64_t> all;
  std::vector<float> shares(queries.count);
  for (std::int64_t q = 0; q < queries.count; ++q) {
    if (is_open(route(q))) all.push_back(q);
    shares[q] = route(q).count.share;
  }
  if (wanted < open) {
    std::vector<std::int64_t> sample(wanted);
    for (std::int64_t i = 0; i < wanted; ++i) sample[i] = all[i * open / wanted];
    std::vector<float> unused = shares;
    const std::int64_t uneven = survey_queries(snapshot, queries, terms_, sample, unused);
    history->record(wanted, uneven);
    if (32 * uneven < wanted) return false;
  }
  const std::int64_t uneven = survey_queries(snapshot, queries, terms_, all, shares);
  if (history != nullptr) history->record(open, uneven);
  bool raised = false;
  for (const std::int64_t q : all) {
    if (shares[q] == route(q).count.share) continue;
    routes_.separate();
    Route& route = routes_.distinct()[q];
    route.reach.level = std::max(route.reach.level, Reach::level_for(shares[q]));
    if (route.count.candidates == nullptr && route.reach.level == Reach::every_list)
      route.count = census_->count(terms_.of(q));
    raised = true;
  }
  return raised;
}

void WherePlan::join_reaches(const WhereCosts& costs) {
  std::array<std::int64_t, Reach::every_list + 1> sizes{};
  std::uint8_t skipped = 0;
  for (const Route& route : routes_.distinct()) {
    if (route.is_listed) continue;
    sizes[route.reach.level] += route.queries;
    skipped = std::max(skipped, route.reach.skipped);
  }
  std::array<std::uint8_t, Reach::every_list + 1> joined{};
  std::optional<std::uint8_t> above;
  for (int i = Reach::every_list; i >= 0; --i) {
    if (sizes[i] == 0) continue;
    const auto level = static_cast<std::uint8_t>(i);
    const bool joins =
        above && static_cast<double>(sizes[i]) *
                         (costs.of_scan({*above, skipped}, sizes[*above] + sizes[i]) -
                          costs.of_scan({level, skipped}, sizes[i])) <
                     costs.of_a_part();
    if (!joins) above = level;
    joined[i] = *above;
  }
  if (skipped == 0 && std::ranges::count(sizes, 0) >= Reach::every_list) return;
  for (Route& route : routes_.distinct()) route.reach = {joined[route.reach.level], skipped};
}

}  // namespace halfnn::engine
