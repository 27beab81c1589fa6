// What the two passes of the scan do with scores, and which rows each reads.
#pragma once

#include "cuda/device/matching.cuh"
#include "cuda/scan/item.cuh"

namespace halfnn::kernels::gpu {

/// The first of the two queries of octet `o` whose scores this lane holds.
__device__ inline int own_query(int o) { return o * octet + 2 * fragment_quarter(); }

/// The default behaviour of a sink, which the others inherit.
struct PlainSink {
  /// Returns the list entry that is this lane's row `i` of a tile.
  __device__ int row_at(const WorkItem& /*item*/, int tile, int i) const {
    return entry_in_order(tile, i);
  }

  /// Whether `take` would do anything with this lane's scores of an octet.
  template <class Score>
  __device__ bool wants(int /*o*/, const Scores<Score>& /*scores*/) const {
    return true;
  }

  __device__ void finish_tile(const WorkItem& /*item*/, int /*tile*/) {}
  __device__ void flush(const WorkItem& /*item*/) {}
};

/// Returns the entry that is this lane's row `i` of a tile, in a pass that reads one row in `step`.
__device__ inline int sampled_entry(const WorkItem& item, int tile, int i, int step) {
  const int sample = (i * item.tiles + tile) * octet + fragment_row();
  return sample * step + static_cast<int>(__umulhi(sample * 0x9e3779b1U, step));
}

/// Lowers a group's cost by the best of this lane's rows that meets the query's conditions.
__device__ __noinline__ inline void lower_by_match(std::uint32_t* group, LaneCosts costs,
                                                   const Conditions& conditions, int query,
                                                   const WorkItem& item, TilePart part, int step) {
  const auto matches = [&](int i) {
    if (part.first + i >= lane_rows) return false;
    const int entry = sampled_entry(item, part.tile, part.first + i, step);
    if (entry >= item.size) return false;
    const int place = List::place_among(item.allowed_places, item.tombstones, item.removed, entry);
    return place >= 0 && conditions.admit(query, item.ids[place]);
  };
  // Another warp may be lowering the group, which can only spare this one a test.
  const std::uint32_t limit = *static_cast<volatile std::uint32_t*>(group);
  const std::uint32_t cost = lowest_matching(costs, limit, conditions.share, matches);
  if (cost < limit) atomicMin(group, cost);
}

/// The bound pass: keeps the best score of each group of rows.
template <class Score, int MostQueries, bool Tests = false>
class GroupSink : public PlainSink {
 public:
  using Target = Groups;
  /// A bound must hold even if every row has its worst possible score.
  static constexpr bool wants_best = false;
  struct Shared {
    alignas(8) int numbers[MostQueries];
  };

  __device__ GroupSink(const Groups& groups, Shared& shared, const Comparison& comparison,
                       const PassShape& shape)
      : groups_(groups),
        conditions_(comparison.conditions),
        shared_(shared),
        step_(shape.step),
        angle_per_tile_(~0U / (groups.per_query / octet) + 1) {}

  __device__ void admit(int place, int query, int /*pair*/) { shared_.numbers[place] = query; }

  /// A lane's rows share a group, so they are taken from far apart: in sorted data, the nearest
  /// rows then fall in different groups. The row taken from each step varies, so that periodic data
  /// is sampled fairly too.
  __device__ int row_at(const WorkItem& item, int tile, int i) const {
    return sampled_entry(item, tile, i, step_);
  }

  __device__ void take(const WorkItem& item, TilePart part, int o, const Scores<Score>& scores) {
    // Successive tiles of a list cycle through the groups. The position in the cycle is a 32-bit
    // angle, which wraps by overflow and so spares a division.
    const unsigned angle = part.tile * angle_per_tile_ + item.list * 0x9e3779b1U;
    const unsigned group = __umulhi(angle, groups_.per_query / octet) * octet + fragment_row();
    const int2 pair = *reinterpret_cast<const int2*>(shared_.numbers + own_query(o));
    const int numbers[] = {pair.x, pair.y};
#pragma unroll
    for (int column = 0; column < 2; ++column) {
      if (numbers[column] < 0) continue;
      std::uint32_t* lowest =
          groups_.costs + std::int64_t{numbers[column]} * groups_.per_query + group;
      if constexpr (Tests) {
        LaneCosts costs;
#pragma unroll
        for (int i = 0; i < lane_rows; ++i) costs.of[i] = Order<Score>::cost(scores.of(i, column));
        lower_by_match(lowest, costs, conditions_, numbers[column], item, part, step_);
      } else {
        atomicMin(lowest, Order<Score>::cost(scores.best(column)));
      }
    }
  }

 private:
  const Groups& groups_;
  const Conditions& conditions_;
  Shared& shared_;
  int step_;
  unsigned angle_per_tile_;
};

/// The main pass: keeps the rows within their query's bound.
///
/// The inner loop only asks whether any of a lane's eight rows passes. If so, it parks all eight
/// scores in the warp's queue. Finding which ones passed, and every access to global memory, waits
/// until the queue has work for the whole warp.
template <class Score, int MostQueries, int Warps, bool Tests = false>
class SurvivorSink : public PlainSink {
  static constexpr int flush_size = 24;
  static constexpr int queue_capacity = flush_size + 2 * warp_size;

  struct Queue {
    Score scores[lane_rows][queue_capacity];
    int first_rows[queue_capacity];
    int places[queue_capacity];
  };

 public:
  using Target = Survivors;
  static constexpr bool wants_best = true;
  struct Shared {
    alignas(8) Score least_scores[MostQueries];
    int numbers[MostQueries];
    int norms[MostQueries];
    Queue queues[Warps];
  };

  __device__ SurvivorSink(const Survivors& survivors, Shared& shared, const Comparison& comparison,
                          const PassShape& /*shape*/)
      : survivors_(survivors), shared_(shared), comparison_(comparison) {}

  __device__ void admit(int place, int query, int /*pair*/) {
    shared_.numbers[place] = query;
    if (query < 0) {
      shared_.least_scores[place] = Order<Score>::unreachable;
      return;
    }
    // These copies are asynchronous, and are awaited together with the staged queries.
    const Bound& bound = survivors_.bounds[query];
    __pipeline_memcpy_async(shared_.least_scores + place, &bound.least, sizeof bound.least);
    __pipeline_memcpy_async(shared_.norms + place, &bound.norm, sizeof bound.norm);
  }

  __device__ bool wants(int o, const Scores<Score>& scores) const {
    return passes(o, scores, 0) | passes(o, scores, 1);
  }

  __device__ void take(const WorkItem& item, TilePart part, int o, const Scores<Score>& scores) {
    const bool kept[] = {passes(o, scores, 0), passes(o, scores, 1)};
    if (!__any_sync(all_lanes, kept[0] | kept[1])) return;

    Queue& queue = shared_.queues[warp_id()];
#pragma unroll
    for (int column = 0; column < 2; ++column) {
      const unsigned passing = __ballot_sync(all_lanes, kept[column]);
      if (kept[column]) {
        const int at = queued_ + lanes_before(passing);
#pragma unroll
        for (int i = 0; i < lane_rows; ++i) queue.scores[i][at] = scores.of(i, column);
        queue.first_rows[at] = row_at(item, part.tile, part.first);
        queue.places[at] = own_query(o) + column;
      }
      queued_ += __popc(passing);
    }
    if (queued_ > flush_size) flush(item);
  }

  __device__ void flush(const WorkItem& item) {
    __syncwarp();
#pragma unroll 1
    for (int at = lane_id(); at < queued_; at += warp_size) append(item, at);
    __syncwarp();
    queued_ = 0;
  }

 private:
  __device__ bool passes(int o, const Scores<Score>& scores, int column) const {
    return scores.best(column) >= shared_.least_scores[own_query(o) + column];
  }

  __device__ void append(const WorkItem& item, int at) const {
    const Queue& queue = shared_.queues[warp_id()];
    const int place = queue.places[at];
    const int query = shared_.numbers[place];
    unsigned passing = 0;
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      passing |= unsigned{queue.scores[i][at] >= shared_.least_scores[place]} << i;
    }
    const auto row_of = [&](int i) {
      const int entry = queue.first_rows[at] + i * octet;
      return item.allowed_places == nullptr ? entry : __ldg(item.allowed_places + entry);
    };
    if constexpr (Tests) {
      passing = keep_matching(passing, [&](int i) {
        return admits(comparison_.conditions, query, item.ids[row_of(i)]);
      });
      if (passing == 0) return;
    }
    int slot = atomicAdd(survivors_.counts + query, __popc(passing));
#pragma unroll 1
    for (; passing != 0; passing &= passing - 1, ++slot) {
      const int i = __ffs(passing) - 1;
      const Hit hit = record(item, place, row_of(i), queue.scores[i][at]);
      if (slot < survivors_.capacity) {
        survivors_.hits[std::int64_t{query} * survivors_.capacity + slot] = hit;
      }
    }
  }

  __device__ Hit record(const WorkItem& item, int place, int row, int score) const {
    const int norm = item.norms == nullptr ? 0 : __ldg(item.norms + row);
    return {static_cast<std::uint32_t>(shared_.numbers[place]),
            exact_key(comparison_.ranking.metric, shared_.norms[place], norm, score),
            comparison_.id_of(item.ids, item.list, row)};
  }

  __device__ Hit record(const WorkItem& item, int /*place*/, int row, float score) const {
    const float worst = comparison_.margins.worst(score, __ldg(item.extents + row));
    return bits_as<Hit>(Candidate{score, worst, item.list, row});
  }

  const Survivors& survivors_;
  Shared& shared_;
  const Comparison& comparison_;
  int queued_ = 0;
};

}  // namespace halfnn::kernels::gpu
