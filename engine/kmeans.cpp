#include "kmeans.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/parallel.hpp"
#include "log.hpp"
#include "staging.hpp"

namespace halfnn::engine {
namespace {

/// Training rows per list in each round. Early rounds move centroids far, and need few rows for it.
constexpr std::array<std::int64_t, 14> schedule = {64,  64,  64,  64,  64,  64,  128,
                                                   128, 128, 128, 256, 256, 256, 256};
static_assert(schedule.back() == training_rows_per_list);
/// The last rounds let the lists settle without rebalancing.
constexpr int settling_rounds = 3;
/// A list gives up its centroid to split one that is more than this many times as long.
constexpr std::int64_t tolerated_ratio = 3;

/// Moves the first of each set of equal rows to the front, in order, and returns their number.
std::int64_t keep_distinct(OwnedMatrix& sample, int threads) {
  const kernels::Matrix rows = sample.matrix();
  std::vector<std::uint64_t> hashes(rows.count);
  kernels::parallel_for(threads, rows.count, 1 << 15, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      hashes[i] = XXH3_64bits(rows.row(i), rows.row_bytes()) | 1U;  // 0 marks a free slot.
    }
  });
  std::vector<std::uint64_t> seen(std::bit_ceil(hashes.size() * 3 / 2 + 1));
  const std::size_t mask = seen.size() - 1;
  std::int64_t kept = 0;
  for (std::int64_t i = 0; i < rows.count; ++i) {
    std::size_t slot = (hashes[i] >> 1U) & mask;
    while (seen[slot] != 0 && seen[slot] != hashes[i]) slot = (slot + 1) & mask;
    if (seen[slot] != 0) continue;
    seen[slot] = hashes[i];
    if (kept != i) std::memcpy(sample.row(kept), rows.row(i), rows.row_bytes());
    ++kept;
  }
  return kept;
}

/// One assignment of training rows to centroids.
struct Round {
  std::vector<std::int32_t> labels;
  std::vector<std::int64_t> sums;
  std::vector<std::int64_t> sizes;

  void run(kernels::Backend& backend, kernels::Rows rows, const Centroids& centroids) {
    labels.resize(rows.count);
    sums.resize(centroids.values().size());
    backend.assign(rows, centroids.table(), {labels, sums});
    sizes.assign(centroids.table().count, 0);
    for (const std::int32_t label : labels) ++sizes[label];
  }

  /// Moves each centroid that has rows to their mean.
  void move_to_means(std::vector<float>& values, int dim) const {
    for (std::size_t list = 0; list < sizes.size(); ++list) {
      if (sizes[list] == 0) continue;
      const double share = kernels::sum_unit / static_cast<double>(sizes[list]);
      for (std::size_t i = list * dim; i < (list + 1) * dim; ++i) {
        values[i] = static_cast<float>(static_cast<double>(sums[i]) * share);
      }
    }
  }
};

/// Pairs the shortest lists with the longest. Each pair's centroids go to either side of the long
/// list's, along the line to one of its rows, so that the next round cuts that list in two.
void rebalance(std::vector<float>& values, const Round& round, const Frame& frame,
               const kernels::Matrix& rows, Random& random) {
  const auto count = std::ssize(round.labels);
  const std::int64_t start = below(count, random);
  std::vector<std::int64_t> member(round.sizes.size());
  for (std::int64_t i = start; i < count; ++i) member[round.labels[i]] = i;
  for (std::int64_t i = 0; i < start; ++i) member[round.labels[i]] = i;

  std::vector<std::int64_t> order(round.sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int64_t list) { return round.sizes[list]; });
  std::vector<float> row(rows.dim);
  for (std::size_t i = 0; i < order.size() / 2; ++i) {
    const std::int64_t shorter = order[i];
    const std::int64_t longer = order[order.size() - 1 - i];
    if (round.sizes[longer] <= std::max<std::int64_t>(1, tolerated_ratio * round.sizes[shorter])) {
      return;
    }
    frame.place(rows, member[longer], row);
    for (int d = 0; d < rows.dim; ++d) {
      float& centre = values[longer * rows.dim + d];
      const float step = (row[d] - centre) / 8;
      values[shorter * rows.dim + d] = centre + step;
      centre -= step;
    }
  }
}

}  // namespace

Centroids train_centroids(const Compute& compute, const Frame& frame, OwnedMatrix sample, int lists,
                          Random& random, const Progress& progress) {
  const std::int64_t count = keep_distinct(sample, compute.threads);
  const kernels::Matrix distinct = sample.matrix().slice(0, count);
  const std::int64_t dim = distinct.dim;
  lists = static_cast<int>(std::min<std::int64_t>(lists, count));
  if (lists < 2) return {};

  kernels::Backend& backend = *compute.backend;
  Staging staging(backend, distinct.element, count, distinct.dim, "the training rows");
  kernels::Rows training = staging.upload(distinct);
  std::vector<float> values(lists * dim);
  for (int list = 0; list < lists; ++list) {
    frame.place(distinct, list, std::span(values).subspan(list * dim, dim));
  }
  Centroids centroids(backend, frame, values);
  Round round;
  for (int turn = 0; turn < std::ssize(schedule); ++turn) {
    training.count = std::min(count, schedule[turn] * lists);
    round.run(backend, training, centroids);
    round.move_to_means(values, distinct.dim);
    if (turn + settling_rounds < std::ssize(schedule))
      rebalance(values, round, frame, distinct, random);
    centroids.update(backend, values);
    report(progress, "training", turn + 1, std::ssize(schedule));
  }
  return centroids;
}

}  // namespace halfnn::engine
