#include "cuda/search/bit_scratch.hpp"

namespace halfnn::kernels::gpu {
namespace {

CentroidTable table_for(const SearchTask& scan) {
  if (!scan.lists.encoding.is_bit_code()) return {};
  const BitCode& code = scan.lists.encoding.bit_code();
  return {.biases = scan.nearest() == nullptr ? nullptr : scan.nearest()->centroids.biases,
          .frame = scan.lists.frame,
          .count = code.centroids,
          .dim = scan.lists.dim,
          .rows = code.resident.rows};
}

}  // namespace

BitScratch::BitScratch(Carver& carver, const SearchTask& task, const SearchTask& scan,
                       std::int64_t batch, const Gpu& gpu)
    : plan(plan_bits(scan, batch, gpu)),
      dense_queries(carver.take<std::byte>(
          task.queries.device == nullptr ? batch * task.queries.row_bytes() : 0)),
      queries{nullptr, task.queries.element, batch, task.queries.dim},
      facts(carver.take<QueryFacts>(batch)),
      table(table_for(scan)),
      conditions(carver, task.conditions, batch),
      estimator{scan.lists,
                {scan.lists.table, plan.lists, plan.paired},
                {carver, batch, scan.lists.planes().width, plan.by_bytes},
                table.count == 0 ? Shortlist() : Shortlist(carver, batch, table),
                scan.output.form == OutputForm::addresses,
                static_cast<int>(scan.lists.stride()),
                scan.lists.planes().bits},
      hits(carver, batch, plan.capacity, task.k),
      results{carver.take<std::int64_t>(batch * task.k), carver.take<float>(batch * task.k), task.k,
              task.ranking(task.lists), facts},
      sweep{.probes = scan.probes(), .tiles_each = plan.sweep_tiles} {
  queries.data = carver.take<std::byte>(queries.bytes());
  if (scan.nearest() != nullptr)
    sweep.lists = chosen = carver.take<std::int32_t>(batch * scan.probes());
  if (plan.sweeps) {
    visits.probes.per_query = scan.probes();
    carve_sweep(carver, sweep, batch);
    return;
  }
  const std::int64_t pairs = batch * scan.probes();
  const std::int64_t visitors = pairs + 8 * std::min<std::int64_t>(pairs, plan.lists);
  visits = {.probes = {carver.take<Probe>(pairs), carver.take<Tally>(tallies_for(estimator.probed)),
                       scan.probes(), plan.near_probes},
            .first_visitors = carver.take<int>(plan.lists),
            .visitors = carver.take<Visitor>(visitors),
            .roundings = carver.take<int>(visitors),
            .groups = {carver.take<std::uint32_t>(batch * plan.groups), plan.groups},
            .bound_items = carver.take<CodeItem>(plan.bound.most_items),
            .main_items = carver.take<CodeItem>(plan.scan.most_items),
            .bound_shape = plan.bound,
            .main_shape = plan.scan};
  deferred = {.queries = carver.take<int>(plan.deferred), .room = plan.deferred};
  if (visits.probes.tallies != nullptr) deferred.count = visits.deferred_count(plan.lists);
  if (task.k <= most_finish_k) {
    crews = {carver.take<int>(plan.deferred),
             carver.take<Hit>(std::int64_t{Crews::blocks_for(plan.deferred)} * task.k)};
  }
  carve_sweep(carver, sweep, plan.deferred);
}

void carve_sweep(Carver& carver, Sweep& sweep, std::int64_t members) {
  sweep.first_tiles = carver.take<int>(members * (sweep.probes + 1));
  sweep.keys = carver.take<std::uint32_t>(members * sweep.tiles_each * tile_rows);
}

}  // namespace halfnn::kernels::gpu
