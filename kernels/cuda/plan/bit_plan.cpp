#include "cuda/plan/bit_plan.hpp"

#include <algorithm>
#include <cmath>

namespace halfnn::kernels::gpu {
namespace {

/// The bound pass reduces a group of entries to one, and needs a few groups for each one wanted.
constexpr int entries_per_group = 8;
constexpr int sampled_entries_per_hit = 3 * entries_per_group;

bool takes_planes(const BitCode& code, const Gpu& gpu) {
  return gpu.can.quick_bits && code.bits == 1 && code.width <= most_plane_blocks * BitCode::block;
}

/// A batch pays for more launches and reads its lists twice, so it wins only if its queries share
/// them. One block sifts all of a query's keys, which must therefore not be very many, and takes a
/// whole multiprocessor.
bool should_sweep(const SearchTask& task, const Lists& probed, std::int64_t batch, const Gpu& gpu) {
  const double entries = std::min(task.probes(), probed.filled) * probed.mean_size();
  if (task.k > most_block_k || entries < sampled_entries_per_hit * task.k) return true;
  const double swept = static_cast<double>(batch) * entries;
  const double batch_overhead = 0x1p26 / static_cast<double>(probed.stride());
  return gpu.overrides.small_path && batch <= gpu.multiprocessors && entries <= 0x1p19 &&
         swept <= 1.5 * static_cast<double>(probed.rows) + batch_overhead;
}

/// `probes` is about how many lists each query visits in the pass.
ItemShape item_shape(const SearchTask& task, const Lists& probed, std::int64_t batch, double probes,
                     int step) {
  // Items are long enough to repay loading their tile, yet numerous enough to end together.
  constexpr double wanted_items = 1 << 16;
  const double lists = std::max(1, probed.filled);
  const double visitors = static_cast<double>(batch) * std::min(probes, lists) / lists;
  const std::int64_t tiles = probed.rows / tile_rows / step + 2 * std::int64_t{probed.filled};
  const double all_tiles = static_cast<double>(probed.rows) / tile_rows / step + lists / 2;
  const auto octets =
      static_cast<int>(std::clamp(all_tiles * visitors / 8 / wanted_items, 16.0, 1024.0));
  // Each tile has an item for every full set of its list's visitors, and one for the rest.
  const std::int64_t most = std::min(
      tiles * ceil_div(batch, 8 * octets),
      tiles + batch * task.probes() / (8 * octets) * (probed.longest / tile_rows / step + 2));
  // If there are more items than this, some warps take several.
  const double likely = 1.3 * all_tiles * (std::min(1.0, visitors) + visitors / 8 / octets);
  return {
      step, octets, most,
      static_cast<std::int64_t>(std::clamp(likely, 1.0, std::max(1.0, static_cast<double>(most))))};
}

/// The number of nearest entries among which k are very likely to match.
int entries_for_matches(int k, const Conditions& conditions) {
  // A bound admits a sixth more entries than it is set for, and usually several times as many.
  const double share = conditions.share;
  const double likely = (k + 2 * std::sqrt(k * (1 - share))) / share;
  return std::max(static_cast<int>(likely), k + conditions.most_excluded * 3 / 4 - k / 12);
}

void plan_passes(BitPlan& plan, SearchTask task, const Lists& probed, std::int64_t batch,
                 const Gpu& gpu) {
  plan.tests_afterwards = task.conditions.exist() && task.conditions.share >= 0.5F &&
                          task.conditions.most_excluded <= 4 * task.k && task.k <= most_block_k / 8;
  if (plan.tests_afterwards)
    task.k = entries_for_matches(task.k, std::exchange(task.conditions, {}));
  plan.bounded_by = task.k;
  const int probes = task.probes();
  const double share = sampled_share(task.conditions);
  const double wanted = sampled_entries_per_hit * task.k / share;
  const double entries = std::min(probes, probed.filled) * probed.mean_size();
  plan.near_probes = probes;
  if (task.nearest() != nullptr) {
    plan.thinning = static_cast<int>(std::clamp(std::sqrt(probes), 1.0, 12.0));
    plan.fewest_near_tiles = static_cast<int>(std::ceil(wanted / tile_rows));
    plan.near_probes = 1;
  }
  const double near_entries = entries / std::max(1, plan.thinning);
  // The first tile of every near list is read, so a step beyond their length saves little.
  const double longest_step = std::clamp(probed.mean_size() / tile_rows / 2, 1.0, 16.0);
  const int step =
      gpu.overrides.sample_step > 0
          ? gpu.overrides.sample_step
          : static_cast<int>(
                std::clamp(std::sqrt(share * near_entries / task.k / 60) + 0.5, 1.0, longest_step));
  plan.fewest_near_tiles *= step;
  plan.groups = round_up(4 * task.k, 64);
  // The nearest entries may crowd into a few lists, and so fill whole groups. If the sample is of
  // the near lists and they are no nearer than the rest, a third as many survive as there is room
  // for.
  const int per_hit = std::max(entries_per_group, 3 * plan.thinning);
  plan.capacity = std::max(task.k, gpu.overrides.survivor_capacity > 0
                                       ? gpu.overrides.survivor_capacity
                                       : ((task.k + 8) * per_hit + tile_rows) * step + 256);

  plan.by_bytes = !takes_planes(task.lists.planes(), gpu);
  plan.bound = item_shape(task, probed, batch, 1.0 * probes / std::max(1, plan.thinning), step);
  plan.scan = item_shape(task, probed, batch, probes, 1);
  plan.finish_threads = batch < 32 * gpu.multiprocessors ? 128 : 64;
  const std::int64_t affordable =
      gpu.overrides.scratch_bytes / 64 / (4 * tile_rows * (plan.sweep_tiles + 1));
  plan.deferred = static_cast<int>(std::min(affordable, 2 + batch / 512));
}

}  // namespace

BitPlan plan_bits(const SearchTask& task, std::int64_t batch, const Gpu& gpu) {
  BitPlan plan{.lists =
                   task.nearest() != nullptr ? task.nearest()->centroids.count : task.lists.count};
  plan.paired = plan.lists < task.lists.count;
  // These are the sizes of the lists as probes see them, with the gap before each second list.
  Lists probed = task.lists;
  if (plan.paired) {
    probed.filled = std::min(probed.filled, plan.lists);
    probed.rows += std::int64_t{tile_rows} * probed.filled;
    probed.longest = static_cast<int>(
        std::min<std::int64_t>(2LL * probed.longest + tile_rows, INT32_MAX - tile_rows));
  }
  const int probes = task.probes();
  plan.sweep_tiles = std::min(probed.rows / tile_rows + probes,
                              std::int64_t{probes} * ceil_div(probed.longest, tile_rows));
  // A lone query has a warp for each tile of most lists, and each warp of a batch takes a few.
  const double tiles_each =
      std::clamp(static_cast<double>(batch * probes) * task.lists.mean_size() / tile_rows /
                     (16.0 * gpu.multiprocessors),
                 0.4, 2.0);
  const double parts =
      std::clamp(task.lists.mean_size() / tile_rows / tiles_each + 0.5, 1.0, 1 + 0x1p16 / probes);
  plan.sweep_warps = (plan.paired ? 2 : 1) * static_cast<int>(parts);
  plan.sweeps = should_sweep(task, probed, batch, gpu);
  plan.capacity = task.k > most_block_k ? task.k : sifted_hits(task.k);
  if (!plan.sweeps) plan_passes(plan, task, probed, batch, gpu);
  return plan;
}

// The choice between codes and rows must not depend on the batch, so it is made for one in which
// this many queries share each list. The figures are an H100's.
ScanCosts scan_costs(const Lists& originals, const BitCode& code, const Gpu& gpu) {
  constexpr double queries_per_list = 64;
  constexpr double bytes_per_nanosecond = 2500;
  constexpr double per_pair = 0.0005;
  constexpr double per_byte_product = 2.4e-6;
  const auto read = [](std::int64_t bytes) {
    return static_cast<double>(bytes) / bytes_per_nanosecond;
  };
  const double column_cost =
      (is_integral(originals.decoded_element()) ? 1 : 2.5) * per_byte_product;
  return {.row = per_pair / 3 + padded_dim(originals.dim) * column_cost +
                 read(originals.padded_bytes()) / queries_per_list,
          .code = per_pair + code.width * per_byte_product * (takes_planes(code, gpu) ? 0.4 : 1.5) +
                  read(code.code_bytes()) / queries_per_list,
          .probe = 0.6,
          .rerank = 0.15 + read(originals.row_bytes()),
          .shortest_lists = 200,
          .fewest_rows = gpu.overrides.least_coded_bytes / originals.row_bytes()};
}

// The figures are an H100's.
MatchCosts match_costs(const Lists& lists, const Gpu& gpu) {
  constexpr double per_byte = 1.0 / 2500;
  const double column_cost = (is_integral(lists.decoded_element()) ? 1 : 2.5) * 2.4e-6;
  return {.call = 40'000,
          .byte = per_byte,
          .product = 0.0002 + padded_dim(lists.dim) * column_cost,
          .test = 0.05,
          .distance =
              0.15 + per_byte * static_cast<double>(lists.dim * size_of(lists.decoded_element())),
          .width = static_cast<double>(gpu.multiprocessors),
          .lone_probe = 40,
          .lone_entry = 0.1,
          .refers_to_rows = gathers_references(lists),
          .gathered_bytes = gpu.overrides.scratch_bytes};
}

}  // namespace halfnn::kernels::gpu
