#include "where/where_search.hpp"

#include <algorithm>

#include "base/staging.hpp"
#include "kernels/host/interrupt.hpp"
#include "search/scan.hpp"
#include "where/chosen_queries.hpp"
#include "where/listed.hpp"
#include "where/schedule.hpp"

namespace halfnn::engine {
namespace {

using kernels::SearchTask;

class PlannedSearch {
 public:
  PlannedSearch(const Snapshot& snapshot, const Aim& aim, const Boost& boost)
      : snapshot_(snapshot), aim_(aim), boost_(boost), ranked_(ranked_store(snapshot, aim)) {}

  void run(const WherePlan& plan, const SearchTask& task) const {
    const WhereCosts costs(snapshot_, aim_, task.queries.count);
    const Schedule ordered = schedule_for(plan, costs);
    if (ordered.order.empty()) return run_parts(plan, task, ordered.parts);

    const ChosenQueries queries(snapshot_, task.queries, ordered.order);
    const std::int64_t values = task.queries.count * task.k;
    kernels::Memory& memory = snapshot_.backend().memory();
    Neighbors on_host = room_for(task.output.on_device() ? 0 : task.queries.count, task.k);
    SearchTask sorted = writing_to(on_host, task);
    sorted.queries = queries.matrix();
    kernels::Buffer on_device;
    if (task.output.on_device()) {
      on_device = memory.allocate(12 * values, "scratch");
      sorted.output.ids = reinterpret_cast<std::int64_t*>(on_device.get());
      sorted.output.distances = reinterpret_cast<float*>(sorted.output.ids + values);
      sorted.output.location = kernels::Output::Location::device;
    }
    run_parts(plan.subset(ordered.order), sorted, ordered.parts);

    std::vector<std::int64_t> places(ordered.order.size());
    for (std::int64_t i = 0; i < std::ssize(places); ++i) places[ordered.order[i]] = i;
    put_back(sorted.output.ids, places, task, task.output.ids);
    put_back(sorted.output.distances, places, task, task.output.distances);
  }

 private:
  template <class T>
  void put_back(const T* sorted, std::span<const std::int64_t> places, const SearchTask& task,
                T* to) const {
    if (!task.output.on_device()) {
      for (const std::int64_t place : places) to = std::copy_n(sorted + place * task.k, task.k, to);
      return;
    }
    kernels::Backend& backend = snapshot_.backend();
    const std::int64_t each = task.k * std::int64_t{sizeof(T)};
    const std::int64_t bytes = each * std::ssize(places);
    const kernels::Buffer spare = backend.memory().locate(to) != nullptr
                                      ? nullptr
                                      : backend.memory().allocate(bytes, "scratch");
    backend.matcher().take_pieces(reinterpret_cast<const std::byte*>(sorted), places, each,
                                  spare ? spare.get() : reinterpret_cast<std::byte*>(to));
    if (spare) backend.memory().copy(to, spare.get(), bytes);
  }

  void run_parts(const WherePlan& plan, SearchTask task, std::span<const Part> parts) const {
    task.conditions = plan.terms().conditions(snapshot_.attributes);
    std::int64_t first = 0;
    for (const Part& part : parts) {
      if (first > 0) kernels::poll_interrupt();
      const SearchTask own = task.part(first, part.count);
      std::optional<Routes> some;
      const auto routes = [&]() -> const Routes& {
        return parts.size() == 1 ? plan.routes()
                                 : some.emplace(plan.routes().part(first, part.count));
      };
      switch (part.way) {
        case Part::Way::gathered: scan_gathered(snapshot_, ranked_, own, routes()); break;
        case Part::Way::ranked: rank_listed(snapshot_, ranked_, own, routes()); break;
        case Part::Way::scanned: scan_part(plan, first, own); break;
      }
      first += part.count;
    }
  }

  void scan_part(const WherePlan& plan, std::int64_t first, SearchTask task) const {
    const Reach reach = plan.route(first).reach;
    const Effort effort = reach.effort(snapshot_, aim_, boost_);
    auto shortfall = kernels::Shortfall::unknown;
    task.output.shortfall = &shortfall;
    task.source = probe_source(snapshot_, effort.probes);
    task.conditions.share = reach.share();
    search_once(snapshot_, task, effort);
    if (!task.probes_all() && shortfall != kernels::Shortfall::none) fill_up(plan, first, task);
  }

  /// Searches all the matching rows for any query whose lists held too few.
  void fill_up(const WherePlan& plan, std::int64_t first, const SearchTask& task) const {
    kernels::Memory& memory = snapshot_.backend().memory();
    Neighbors copy = room_for(task.output.on_device() ? task.queries.count : 0, task.k);
    const kernels::Output found =
        task.output.on_device() ? writing_to(copy, task).output : task.output;
    if (task.output.on_device()) memory.copy(found.ids, task.output.ids, 8 * std::ssize(copy.ids));
    std::vector<std::int64_t> unfilled;
    for (std::int64_t q = 0; q < task.queries.count; ++q) {
      if (found.ids[(q + 1) * task.k - 1] < 0) unfilled.push_back(q);
    }
    if (unfilled.empty()) return;

    const ChosenQueries queries(snapshot_, task.queries, unfilled);
    std::vector<std::int64_t> in_plan = unfilled;
    for (std::int64_t& q : in_plan) q += first;
    Neighbors full = room_for(std::ssize(unfilled), task.k);
    SearchTask again = writing_to(full, task);
    again.queries = queries.matrix();
    run(plan.subset(in_plan).widened(), again);
    if (task.output.on_device())
      memory.copy(found.distances, task.output.distances, 4 * std::ssize(copy.distances));
    for (std::int64_t i = 0; i < full.queries; ++i) {
      std::ranges::copy(full.ids_of(i), found.ids + unfilled[i] * task.k);
      std::ranges::copy(full.distances_of(i), found.distances + unfilled[i] * task.k);
    }
    if (task.output.on_device()) copy_results(memory, copy, task.output);
  }

  const Snapshot& snapshot_;
  const Aim& aim_;
  const Boost& boost_;
  const ListStore& ranked_;
};

}  // namespace

void search_where(const Snapshot& snapshot, const WherePlan& plan, const SearchBuffers& buffers,
                  const Aim& aim, const Boost& boost, SearchReport* report) {
  kernels::Profile profile;
  SearchTask task = task_for(snapshot, buffers.queries, aim.k, max_lists);
  task.output = buffers.output;
  task.retries = &snapshot.resources->retries;
  if (report != nullptr) task.profile = &profile;
  naming_bad_queries(snapshot, task.queries, [&] {
    if (snapshot.rows() == 0) return find_nothing(snapshot, task);
    PlannedSearch(snapshot, aim, boost).run(plan, task);
  });
  if (report != nullptr) *report = report_of(profile);
}

Neighbors search_where_on_host(const Snapshot& snapshot, const WherePlan& plan,
                               const kernels::Matrix& queries, const Aim& aim, const Boost& boost,
                               kernels::OutputForm form) {
  Neighbors found = room_for(queries.count, aim.k);
  search_where(snapshot, plan, {queries, {found.ids.data(), found.distances.data(), form}}, aim,
               boost);
  return found;
}

NearestFinder finder_for(const Snapshot& snapshot, const WherePlan& plan) {
  return [&snapshot, &plan](const RangeStep& step) {
    return search_where_on_host(snapshot, plan.subset(step.numbers), step.queries,
                                Aim::of(step.options), step.boost, step.form);
  };
}

}  // namespace halfnn::engine
