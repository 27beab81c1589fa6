#include "cpu/assign.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "cpu/bits/second_lists.hpp"
#include "cpu/score.hpp"
#include "kernels/host/parallel.hpp"

namespace halfnn::kernels::cpu {
namespace {

int second_list(const BitCode& code, std::span<const float> scores) {
  ArenaVector<std::uint64_t> keys;
  nearest_lists(scores, std::min(BitCode::second_candidates, code.centroids), keys);
  return second_centroid(code, keys);
}

}  // namespace

void pack_centroids(std::span<const float> values, const CentroidTable& table) {
  const std::int64_t pitch = table.pitch();
  auto* halves = static_cast<std::uint16_t*>(const_cast<void*>(table.pairs));
  std::fill_n(halves, pitch * padded_dim(table.dim), 0);
  // The table is transposed a few centroids at a time, so that both the reads and the writes stay
  // in cache.
  constexpr std::int64_t together = 16;
  for (std::int64_t first = 0; first < table.count; first += together) {
    const std::int64_t last = std::min<std::int64_t>(first + together, table.count);
    for (int d = 0; d < table.dim; ++d) {
      for (std::int64_t c = first; c < last; ++c) {
        halves[(d / 2 * pitch + c) * 2 + d % 2] = half_of(values[c * table.dim + d]);
      }
    }
  }
}

void assign(Rows rows, const CentroidTable& centroids, const Assignment& out,
            const InnerLoops& loops, int threads) {
  std::ranges::fill(out.sizes, 0);
  std::ranges::fill(out.members, ~0U);
  std::vector<std::int64_t> sums(out.means.size());
  std::vector<std::mutex> locks(centroids.count);
  const auto take = [&](std::int64_t i, const float* framed, std::span<const float> scores) {
    const int list = nearest_list(scores);
    if (!out.labels.empty()) out.labels[i] = list;
    if (!out.seconds.empty()) out.seconds[i] = second_list(*out.code, scores);
    const std::lock_guard lock(locks[list]);
    if (!out.sizes.empty()) ++out.sizes[list];
    if (!out.reaches.empty()) out.reaches[list] = std::max(out.reaches[list], scores[list]);
    if (!out.members.empty()) {
      out.members[list] = std::min(out.members[list], member_key(i, out.first_member, rows.count));
    }
    if (sums.empty()) return;
    std::int64_t* sum = &sums[std::int64_t{list} * centroids.dim];
    for (int d = 0; d < centroids.dim; ++d) {
      sum[d] +=
          static_cast<std::int64_t>(std::clamp(framed[d], -largest_half, largest_half) / sum_unit);
    }
  };
  parallel_for(threads, rows.count, 1024, [&](std::int64_t first, std::int64_t last) {
    for_each_scored(loops, centroids, Scored(rows), first, last, take);
  });
  for (std::size_t i = 0; i < sums.size(); ++i) {
    out.means[i] = mean_of(sums[i], out.sizes[i / centroids.dim]);
  }
}

}  // namespace halfnn::kernels::cpu
