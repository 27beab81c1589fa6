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
      dense_queries(carver.take<std::byte>(task.queries.device == nullptr ? batch * task.queries.row_bytes() : 0)),
      queries{nullptr, task.queries.element, batch, task.queries.dim},
      facts(carver.take<QueryFacts>(batch)),
      table(table_for(scan)),
      estimator{scan.lists,
                {scan.lists.table, plan.lists, plan.paired},
                {carver, batch, scan.lists.planes().width},
                table.count == 0 ? Shortlist() : Shortlist(carver, batch, table),
                scan.output.form == OutputForm::addresses},
      hits(carver, batch, plan.capacity, task.k),
      results{carver.take<std::int64_t>(batch * task.k), carver.take<float>(batch * task.k), task.k,
              task.ranking(task.lists), facts},
      sweep{.probes = scan.probes(), .tiles_each = plan.sweep_tiles},
      probes{.per_query = scan.probes(), .near = plan.near_probes} {
  queries.data = carver.take<std::byte>(queries.bytes());
  if (scan.nearest() != nullptr) sweep.lists = chosen = carver.take<std::int32_t>(batch * scan.probes());
  if (plan.sweeps) {
    carve_sweep(carver, sweep, batch);
    return;
  }
  bound_pass = carve_pass(carver, plan.bound, plan.lists);
  main_pass = carve_pass(carver, plan.scan, plan.lists);
  groups = {carver.take<std::uint32_t>(batch * plan.groups), plan.groups};
  if (scan.probes_all()) return;
  probes.pairs = carver.take<Probe>(batch * scan.probes());
  probes.tallies = carver.take<Tally>(plan.lists);
  bound_pass.pair_queries = main_pass.pair_queries = carver.take<int>(batch * scan.probes());
}

void carve_sweep(Carver& carver, Sweep& sweep, std::int64_t members) {
  sweep.first_tiles = carver.take<int>(members * (sweep.probes + 1));
  sweep.keys = carver.take<std::uint32_t>(members * sweep.tiles_each * tile_rows);
}

}  // namespace halfnn::kernels::gpu
