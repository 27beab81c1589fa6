#include "cuda/plan/plan.hpp"

#include <algorithm>
#include <cmath>

namespace halfnn::kernels::gpu {
namespace {

/// The bound pass reduces eight rows to one score, and needs several such groups per neighbour.
constexpr double sampled_rows_per_neighbor = 32;

int or_default(int chosen, double fallback) {
  return chosen > 0 ? chosen : static_cast<int>(fallback);
}

/// The operand for queries that are of the scanned rows' own type.
Element likely_operand(const Lists& lists) {
  return operand_for(lists.as_scanned().decoded_element(), true);
}

/// The most queries in a work item of a scan that streams the columns.
int streamed_queries(const Lists& lists) {
  if (usual_scan(lists.encoding, Element::f16) == ScanKind::product_codes)
    return queries_per_coded_item(false);
  return gpu::queries_per_item(most_resident_slabs + 1,
                               size_of(lists.as_scanned().decoded_element()));
}

/// The size of the lists that queries probe.
double probed_size(const SearchTask& task) {
  const GivenLists* given = task.given();
  return given != nullptr && given->typical_rows > 0 ? given->typical_rows : task.lists.mean_size();
}

/// Whether the warpgroup scan is the quicker one, for a pass in which each query visits `probes`
/// lists and reads one row in `step`. It needs wide rows, and lists that many queries share.
bool suits_warpgroups(const Lists& lists, Rows operands, int probes, int step,
                      const ArchitectureTuning& tuning, PassNeeds needs) {
  const int slabs = slabs_in(operands.stride());
  return slabs > most_resident_slabs &&
         (slabs >= tuning.warpgroup_slabs ||
          lists.mean_size() / step >= tuning.warpgroup_list_rows) &&
         (operands.count * probes >= std::int64_t{tuning.warpgroup_list_queries} * lists.filled ||
          needs.typical_queries >= tuning.warpgroup_list_queries);
}

/// Completes the shape of a pass in which each query visits `probes` lists.
void cut_items(PassShape& shape, const SearchTask& task, std::int64_t batch, int probes,
               const Gpu& gpu) {
  const Lists& lists = task.lists;
  shape.ahead = batch * probes <= std::int64_t{256} * lists.filled;
  shape.late_items = gpu.tuning.late_items_per_multiprocessor * gpu.multiprocessors;
  shape.late_parts = std::clamp(shape.tiles_per_item / 4, 1, 4);
  const std::int64_t fewest_queries =
      std::min({queries_per_item(lists, likely_operand(lists), false),
                queries_per_item(lists, Element::f16, false), warpgroup_queries,
                queries_that_fit(lists, Element::f16, gpu),
                task.conditions.exist() ? streamed_queries(lists) : INT_MAX});
  // This bounds the number of work items. A stretch is the run of rows that one item covers. Each
  // stretch has an item for every full set of its list's queries, and one for the rest.
  const std::int64_t stretches =
      lists.rows / shape.step / tile_rows / shape.tiles_per_item + 2 * std::int64_t{lists.filled};
  const std::int64_t in_longest = ceil_div(shape.tiles_in(lists.longest), shape.tiles_per_item);
  const std::int64_t items = std::min(stretches * ceil_div(batch, fewest_queries),
                                      stretches + batch * probes / fewest_queries * in_longest);
  shape.most_slices = items + std::int64_t{shape.late_items} * (shape.late_parts - 1);
}

}  // namespace

ScanKind usual_scan(const Encoding& encoding, Element operand) {
  return encoding.match(
      [&](Element) { return is_integral(operand) ? ScanKind::bytes : ScanKind::halves; },
      [](const Codebook&) { return ScanKind::product_codes; },
      [](const Quantizer&) { return ScanKind::bytes; },
      [](const BitCode&) -> ScanKind { __builtin_unreachable(); });
}

ScanKind fit_pass(PassShape& shape, const Lists& lists, Rows operands, int probes, const Gpu& gpu,
                  PassNeeds needs) {
  const ScanKind usual = usual_scan(lists.encoding, operands.element);
  if (gpu.can.warpgroup_products && usual != ScanKind::product_codes &&
      (gpu.overrides.always_warpgroups ||
       suits_warpgroups(lists, operands, probes, shape.step, gpu.tuning, needs))) {
    shape.queries_per_item = warpgroup_queries;
    shape.late_items = gpu.multiprocessors;  // That scan has one block per multiprocessor.
    return ScanKind::warpgroups;
  }
  if (needs.tests_rows) {
    shape.queries_per_item =
        std::min(streamed_queries(lists), queries_that_fit(lists, operands.element, gpu));
    return usual == ScanKind::product_codes ? usual : ScanKind::matching;
  }
  shape.queries_per_item =
      std::min(queries_per_item(lists, operands.element, gpu.can.whole_codebook),
               queries_that_fit(lists, operands.element, gpu));
  return usual;
}

int queries_per_item(const Lists& lists, Element operand, bool whole_codebook) {
  const int slabs = slabs_in(padded_dim(lists.dim) * size_of(operand));
  return lists.encoding.match(
      [&](Element element) { return queries_per_item(slabs, size_of(element)); },
      [&](const Codebook&) {
        return queries_per_coded_item(whole_codebook && slabs <= most_resident_slabs);
      },
      [&](const Quantizer&) { return queries_per_item(slabs, 1); },
      [](const BitCode&) -> int { __builtin_unreachable(); });
}

int queries_that_fit(const Lists& lists, Element operand, const Gpu& gpu) {
  // A block has its queues of survivors beside the queries, and CUDA keeps a KiB of its own.
  constexpr std::int64_t other_bytes = 19 << 10;
  // A scan of PQ codes is sized by its codebook instead.
  if (usual_scan(lists.encoding, Element::f16) == ScanKind::product_codes) return INT_MAX;
  const int slabs = std::min(slabs_in(padded_dim(lists.dim) * size_of(operand)), most_panel_slabs);
  const std::int64_t room = (gpu.shared_bytes + 1024) / 2 - other_bytes;
  return std::max(1, static_cast<int>(room / slab_bytes / slabs / query_step)) * query_step;
}

int tiles_per_item(const SearchTask& task, std::int64_t batch, int probes, int step,
                   const Gpu& gpu) {
  const auto pairs = static_cast<double>(batch * std::min(probes, task.lists.filled));
  const double lists = std::min<double>(pairs, task.lists.filled);

  const double query_tiles =
      std::max(lists, pairs / queries_per_item(task.lists, likely_operand(task.lists)));
  const double tiles = query_tiles * probed_size(task) / step / tile_rows;
  const double items = gpu.tuning.items_per_multiprocessor * gpu.multiprocessors;
  return round_up(static_cast<int>(std::clamp(tiles / items, 4.0, 64.0)), 4);
}

SearchPlan plan_search(const SearchTask& task, std::int64_t batch, const Gpu& gpu) {
  const CudaTuning& overrides = gpu.overrides;
  const double k = task.k;
  // Only the rows that match can give a bound.
  const double list_rows = std::max(1.0, probed_size(task) * sampled_share(task.conditions));
  const double wanted_rows = sampled_rows_per_neighbor * k;
  SearchPlan plan;

  const double near = std::ceil(std::max(1.1 * std::sqrt(task.probes()), wanted_rows / list_rows));
  plan.near_probes = task.nearest() == nullptr
                         ? task.probes()
                         : std::min(or_default(overrides.near_probes, near), task.probes());

  // Reading one row in s divides the bound pass by s and multiplies the survivors by s, so the best
  // s goes as a root of the rows per neighbour. The constants are fitted to timings.
  const double near_rows = std::min(plan.near_probes, task.lists.filled) * list_rows;
  const auto row_bytes =
      static_cast<double>(padded_dim(task.lists.dim) * size_of(likely_operand(task.lists)));
  double step = task.probes_all() ? std::cbrt(near_rows / k * row_bytes / 4000)
                                  : std::sqrt(near_rows / k / 80);
  // Tests make each row of a sample of gathered lists cost about four times as much.
  if (task.given() != nullptr && task.conditions.exist()) step *= 2;
  plan.bound.step = or_default(
      overrides.sample_step, std::clamp(std::min(step + 0.5, near_rows / wanted_rows), 1.0, 32.0));
  plan.groups = round_up(4 * task.k, 64);

  // If the sampled rows were no nearer than the other probed rows, k * thinning would survive on
  // average, and more where the nearest share groups. With too small a sample there may be no
  // bound, and then every probed row survives.
  double thinning = static_cast<double>(plan.bound.step) * task.probes() / plan.near_probes;
  // Among many lists the nearest rows crowd into a few, which have few groups.
  if (task.probes_all() && task.lists.filled > 1) thinning *= 2;
  const auto probed_rows = static_cast<double>(std::clamp<std::int64_t>(
      task.lists.rows, 1, std::int64_t{task.probes()} * std::max(task.lists.longest, 1)));
  const bool bounded = near_rows / plan.bound.step >= wanted_rows / 2;
  const double likely_most = bounded ? (2 * k + 24) * thinning + 4 * k + 1024 : probed_rows;
  plan.capacity =
      or_default(overrides.survivor_capacity, std::min({likely_most, probed_rows, 0x1p22}));

  // A long scan of all the rows pauses early to tighten its bounds, so a thinner sample serves.
  const double scanned_bytes = static_cast<double>(batch) * near_rows * row_bytes;
  plan.pauses =
      task.probes_all() && scanned_bytes >= static_cast<double>(overrides.least_paused_bytes);
  if (plan.pauses && overrides.sample_step == 0) {
    plan.bound.step =
        static_cast<int>(std::clamp(near_rows / wanted_rows, 1.0, 3.0 * plan.bound.step));
  }

  plan.bound.tiles_per_item = tiles_per_item(task, batch, plan.near_probes, plan.bound.step, gpu);
  plan.scan.tiles_per_item =
      or_default(overrides.tiles_per_item, tiles_per_item(task, batch, task.probes(), 1, gpu));

  cut_items(plan.bound, task, batch, plan.near_probes, gpu);
  cut_items(plan.scan, task, batch, task.probes(), gpu);

  // The sort buffer must hold at least one query's best k and one more row from each of its lists.
  const std::int64_t least_capacity = 2 * (std::int64_t{task.k} + task.probes());
  const double roomy = std::min(0x1p21, static_cast<double>(overrides.scratch_bytes) / 256);
  plan.sort_capacity =
      std::max<std::int64_t>(least_capacity, or_default(overrides.sort_capacity, roomy));
  return plan;
}

}  // namespace halfnn::kernels::gpu
