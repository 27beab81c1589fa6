#include "cuda/plan/bit_plan.hpp"

#include <algorithm>
#include <cmath>

#include "cuda/plan/plan.hpp"
#include "cuda/plan/knob.hpp"

namespace halfnn::kernels::gpu {
namespace {

/// The bound pass reduces eight entries to one, and needs a few such groups for each one wanted.
constexpr int sampled_entries_per_hit = 24;

bool takes_planes(const BitCode& code, const Gpu& gpu) {
  return gpu.can.quick_bits && code.bits == 1 && code.width <= most_plane_blocks * BitCode::block;
}

/// A batch pays for more launches and reads its lists twice, so it wins only if its queries share
/// them. One block sifts all of a query's keys, which must therefore not be very many.
bool should_sweep(const SearchTask& task, const Lists& probed, std::int64_t batch, const Gpu& gpu) {
  const double entries = std::min(task.probes(), probed.filled) * probed.mean_size();
  if (task.k > most_block_k || entries < sampled_entries_per_hit * task.k) return true;
  const double swept = static_cast<double>(batch) * entries;
  const double batch_overhead = 0x1p26 / static_cast<double>(probed.stride());
  return gpu.overrides.small_path && entries <= 0x1p19 &&
         swept <= knob("SWEEP", 1.5) * static_cast<double>(probed.rows) + batch_overhead;
}

PassShape pass_shape(const Lists& probed, std::int64_t batch, int probes, int step, int queries,
                     const Gpu& gpu) {
  const auto pairs = static_cast<double>(batch * std::min(probes, probed.filled));
  const double items = std::max(std::min<double>(pairs, probed.filled), pairs / queries);
  const double tiles = items * probed.mean_size() / step / tile_rows;
  const double share = tiles / (knob("ITEMS", 16) * gpu.multiprocessors);
  return {.step = step,
          .tiles_per_item = gpu.overrides.tiles_per_item > 0
                                ? gpu.overrides.tiles_per_item
                                : round_up(static_cast<int>(std::clamp(share, 4.0, 64.0)), tiles_per_round),
          .queries_per_item = queries,
          .late_items = static_cast<int>(knob("LATE", gpu.tuning.late_items_per_multiprocessor)) * gpu.multiprocessors};
}

void plan_passes(BitPlan& plan, const SearchTask& task, const Lists& probed, std::int64_t batch,
                 const Gpu& gpu) {
  const int probes = task.probes();
  const double wanted = sampled_entries_per_hit * task.k;
  const double entries = std::min(probes, probed.filled) * probed.mean_size();
  plan.near_probes = probes;
  if (task.nearest() != nullptr) {
    plan.thinning = static_cast<int>(std::clamp(knob("THIN", 1.0) * std::sqrt(probes), 1.0, 12.0));
    plan.fewest_near_entries = static_cast<int>(wanted);
    plan.near_probes = std::max(1, probes / plan.thinning * 3 / 4);
  }
  const double near_entries = entries / std::max(1, plan.thinning);
  const int step = gpu.overrides.sample_step > 0
                       ? gpu.overrides.sample_step
                       : static_cast<int>(std::clamp(std::sqrt(near_entries / task.k / knob("STEP", 60)) + 0.5, 1.0, 16.0));
  plan.fewest_near_entries *= step;
  plan.groups = round_up(4 * task.k, 64);
  // If the sampled entries were no nearer than the rest, a third as many would survive.
  plan.capacity = std::max(task.k, gpu.overrides.survivor_capacity > 0
                                       ? gpu.overrides.survivor_capacity
                                       : (3 * task.k + 24) * step * std::max(1, plan.thinning) + tile_rows * step + 256);

  const BitCode code = task.lists.planes();
  plan.by_planes = takes_planes(code, gpu);
  const int queries = plan.by_planes ? bit_item_queries(plane_blocks_for(code.width)) : 96;
  plan.bound = pass_shape(probed, batch, plan.near_probes, step, queries, gpu);
  plan.scan = pass_shape(probed, batch, probes, 1, queries, gpu);
  for (PassShape* shape : {&plan.bound, &plan.scan}) count_slices(*shape, probed, batch, probes, queries);
}

}  // namespace

BitPlan plan_bits(const SearchTask& task, std::int64_t batch, const Gpu& gpu) {
  BitPlan plan{.lists = task.nearest() != nullptr ? task.nearest()->centroids.count : task.lists.count};
  plan.paired = plan.lists < task.lists.count;
  // These are the sizes of the lists as probes see them, with the gap before each second list.
  Lists probed = task.lists;
  if (plan.paired) {
    probed.filled = std::min(probed.filled, plan.lists);
    probed.rows += std::int64_t{tile_rows} * probed.filled;
    probed.longest = static_cast<int>(std::min<std::int64_t>(2LL * probed.longest + tile_rows, INT32_MAX - tile_rows));
  }
  const int probes = task.probes();
  plan.sweep_tiles = std::min(probed.rows / tile_rows + probes, std::int64_t{probes} * ceil_div(probed.longest, tile_rows));
  const double likely_tiles = probes * (probed.mean_size() / tile_rows + 0.5);
  plan.sweep_warps = static_cast<int>(std::clamp(likely_tiles * (batch < 16 ? 2 : knob("WARPS", 0.5)), 1.0, 0x1p12));
  plan.sweeps = should_sweep(task, probed, batch, gpu);
  plan.capacity = task.k > most_block_k ? task.k : sifted_hits(task.k);
  if (!plan.sweeps) plan_passes(plan, task, probed, batch, gpu);
  return plan;
}

// The choice between codes and rows must not depend on the batch, so it is made for one in which
// this many queries share each list. The figures are an H100's.
ScanCosts scan_costs(const Lists& originals, const BitCode& code, const Gpu& gpu) {
  constexpr double queries_per_list = 16;
  constexpr double bytes_per_nanosecond = 2500;
  constexpr double per_pair = 0.0005;
  constexpr double per_byte_product = 2.4e-6;
  const auto read = [](std::int64_t bytes) { return static_cast<double>(bytes) / bytes_per_nanosecond; };
  const double column_cost = (is_integral(originals.decoded_element()) ? 1 : 2.5) * per_byte_product;
  return {.row = per_pair / 3 + padded_dim(originals.dim) * column_cost + read(originals.padded_bytes()) / queries_per_list,
          .code = per_pair + code.width * per_byte_product * (takes_planes(code, gpu) ? 0.4 : 1.5) + read(code.code_bytes()) / queries_per_list,
          .probe = 0.05,
          .rerank = 0.15 + read(originals.row_bytes()),
          .shortest_lists = static_cast<int>(knob("SHORTEST", 200)),
          .fewest_rows = gpu.overrides.least_coded_bytes * (is_integral(originals.decoded_element()) ? static_cast<int>(knob("BYTESX", 8)) : 1) / originals.row_bytes()};
}

}  // namespace halfnn::kernels::gpu
