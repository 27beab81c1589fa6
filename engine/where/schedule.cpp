#include "where/schedule.hpp"

#include <algorithm>

namespace halfnn::engine {
namespace {

/// Whether to gather the candidates of each listed query, or else to rank them.
struct Choice {
  std::vector<bool> gathers;  ///< The answer is at the number of the query's first set.
  bool gathers_all = true;    ///< This is false too if any query is not listed.
  std::int64_t records = 0;   ///< The number in all the sets of the listed queries.
};

Choice choose_gathered(const WherePlan& plan, const WhereCosts& costs) {
  struct Use {
    std::int64_t sharers = 0;
    /// The number of queries whose first set this is, and the count of the one with the most
    /// records.
    std::int64_t queries = 0;
    const Count* largest = nullptr;
  };
  Choice choice;
  std::vector<Use> uses(plan.candidate_sets());
  for (const Route& route : plan.routes().distinct()) {
    choice.gathers_all = choice.gathers_all && route.is_listed;
    if (!route.is_listed) continue;
    for (const Candidates& set : route.count.sets()) {
      if (uses[set.number].sharers == 0) choice.records += set.count;
      uses[set.number].sharers += route.queries;
    }
    Use& use = uses[route.count.candidates->number];
    if (use.queries == 0 || route.count.records > use.largest->records) use.largest = &route.count;
    use.queries += route.queries;
  }
  std::vector<double> savings(uses.size());
  std::ranges::transform(uses, savings.begin(), [&](const Use& use) {
    if (use.queries == 0) return 0.0;
    return static_cast<double>(use.queries) *
           (costs.of_ranking(*use.largest) - costs.of_gathering(*use.largest, use.sharers));
  });
  double gain = 0;
  double loss = 0;
  for (const double saving : savings) (saving > 0 ? gain : loss) += std::abs(saving);
  // Taking one way for all spares the search a part.
  const bool is_mixed = std::min(gain, loss) > costs.of_a_part();
  choice.gathers_all = choice.gathers_all && !is_mixed && gain > loss;
  for (const double saving : savings) choice.gathers.push_back(is_mixed ? saving > 0 : gain > loss);
  return choice;
}

/// Counts the records that each part gathers, in which a set may serve many queries.
class GatheredRecords {
 public:
  GatheredRecords(int sets, std::int64_t most) : part_of_set_(sets, -1), most_(most) {}

  /// Adds a query's sets to a part, and returns whether the part's records are still few enough.
  bool add(const Count& count, std::int64_t part) {
    if (std::exchange(part_, part) != part) records_ = 0;
    const std::int64_t before = records_;
    for (const Candidates& set : count.sets())
      records_ += std::exchange(part_of_set_[set.number], part) == part ? 0 : set.count;
    return records_ == before || records_ <= most_;
  }

 private:
  std::vector<std::int64_t> part_of_set_;
  std::int64_t most_;
  std::int64_t part_ = -1;
  std::int64_t records_ = 0;
};

}  // namespace

Schedule schedule_for(const WherePlan& plan, const WhereCosts& costs) {
  const std::span<const Route> routes = plan.routes().distinct();
  const auto is_like_first = [&](const Route& route) {
    return !route.is_listed && route.reach == routes.front().reach;
  };
  if (std::ranges::all_of(routes, is_like_first))
    return {{{Part::Way::scanned, plan.queries()}}, {}};
  const Choice choice = choose_gathered(plan, costs);
  if (choice.gathers_all && choice.records <= costs.best_gathered())
    return {{{Part::Way::gathered, plan.queries()}}, {}};

  // Gathered queries are sorted by their first set, and ranked ones roughly by their number of
  // rows.
  const std::int64_t first_ranked = std::ssize(choice.gathers);
  const std::int64_t first_scanned = first_ranked + 64;
  const auto key_of = [&](const Route& route) -> std::int64_t {
    if (!route.is_listed) return first_scanned + route.reach.number();
    if (choice.gathers[route.count.candidates->number]) return route.count.candidates->number;
    return first_ranked + static_cast<std::int64_t>(
                              std::bit_width(static_cast<std::uint64_t>(route.count.records)));
  };
  std::vector<std::int64_t> keys(plan.queries());
  for (std::int64_t q = 0; q < plan.queries(); ++q) keys[q] = key_of(plan.route(q));
  std::vector<std::int32_t> order(keys.size());
  sort_positions(keys, order);

  Schedule ordered;
  std::vector<Part>& parts = ordered.parts;
  GatheredRecords gathered(plan.candidate_sets(), costs.best_gathered());
  std::int64_t last_key = -1;
  for (const std::int32_t q : order) {
    const auto way = keys[q] >= first_scanned  ? Part::Way::scanned
                     : keys[q] >= first_ranked ? Part::Way::ranked
                                               : Part::Way::gathered;
    const auto fits = [&] {
      return way != Part::Way::gathered || gathered.add(plan.route(q).count, std::ssize(parts));
    };
    const bool has_same_key = std::exchange(last_key, keys[q]) == keys[q];
    const bool goes_on = !parts.empty() && parts.back().way == way &&
                         (way == Part::Way::scanned ? has_same_key : fits());
    if (!goes_on) {
      parts.push_back({way});
      if (way == Part::Way::gathered) gathered.add(plan.route(q).count, std::ssize(parts));
    }
    ++parts.back().count;
  }
  if (!std::ranges::is_sorted(order)) ordered.order.assign(order.begin(), order.end());
  return ordered;
}

}  // namespace halfnn::engine
