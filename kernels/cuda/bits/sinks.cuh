// What the two passes of a scan of bits do with their estimates.
#pragma once

#include "cuda/bits/estimates.cuh"
#include "cuda/probe/group.hpp"

namespace halfnn::kernels::gpu {

inline constexpr int bit_scan_threads = tiles_per_round * warp_size;
static_assert(most_bit_item_queries <= bit_scan_threads);

/// A query of a work item.
struct alignas(16) Visitor {
  Scaling scaling;
  float offset;
  /// The highest estimate without the offset that the sink may want. It is NaN for a spare place.
  float limit;
};

struct Visitors {
  Visitor terms[most_bit_item_queries];
  int roundings[most_bit_item_queries];
};

/// A lane's estimates of its rows for one query, without the offset.
using Partials = float[lane_rows];

__device__ inline float lowest_of(const Partials& partials) {
  float lowest = partials[0];
#pragma unroll
  for (int i = 1; i < lane_rows; ++i) lowest = fminf(lowest, partials[i]);
  return lowest;
}

/// The bound pass: keeps the lowest estimate of each group of rows.
class LowestSink {
 public:
  using Target = Groups;
  struct Shared {};

  __device__ LowestSink(const Estimator& /*estimator*/, const Groups& groups,
                        const Visitors& visitors, Shared& /*shared*/, int list)
      : groups_(groups), visitors_(visitors), list_(list) {}

  __device__ static float limit_of(const Groups& /*groups*/, int /*query*/, float /*offset*/) { return FLT_MAX; }

  /// Successive tiles of a list go to successive runs of groups, from one that the list decides.
  __device__ void start_tile(int /*tile*/, int sampled) {
    const unsigned runs = groups_.per_query / octet;
    group_ = (__umulhi(list_ * 0x9e3779b1U, runs) + sampled) % runs * octet + fragment_row();
  }

  __device__ void take(int place, const Visitor& visitor, const Partials& partials) const {
    const float lowest = lowest_of(partials);
    if (!(lowest <= visitor.limit)) return;
    atomicMin(groups_.costs + std::int64_t{visitors_.roundings[place] / 2} * groups_.per_query + group_,
              Order<float>::cost(-(lowest + visitor.offset)));
  }

  __device__ void flush_if_full() const {}
  __device__ void flush() const {}

 private:
  const Groups& groups_;
  const Visitors& visitors_;
  int list_;
  unsigned group_ = 0;
};

/// The main pass: keeps the rows within their query's bound. As in the scan of rows, a lane parks
/// its estimates in the warp's queue if any of them passes, and the rest of the work waits until
/// the queue has some for the whole warp.
class PassingSink {
  static constexpr int flush_size = 24;
  static constexpr int queue_capacity = flush_size + 2 * warp_size;

  struct Queue {
    float4 partials[2][queue_capacity];
    int2 origins[queue_capacity];  ///< The lane's first entry in the list, and the query's place.
  };

 public:
  using Target = Survivors;
  struct Shared {
    Queue queues[tiles_per_round];
  };

  __device__ PassingSink(const Estimator& estimator, const Survivors& survivors,
                         const Visitors& visitors, Shared& shared, int list)
      : estimator_(estimator),
        survivors_(survivors),
        visitors_(visitors),
        queue_(*in_register(&shared.queues[warp_id()])),
        list_(list) {}

  /// The limit allows for the rounding of a sum with the offset.
  __device__ static float limit_of(const Survivors& survivors, int query, float offset) {
    const float bound = -__uint_as_float(survivors.bounds[query].least);
    return fminf(bound - offset + 0x1p-22F * (fabsf(bound) + fabsf(offset)), FLT_MAX);
  }

  __device__ void start_tile(int tile, int /*sampled*/) { first_entry_ = tile * tile_rows + fragment_row(); }

  __device__ void take(int place, const Visitor& visitor, const Partials& partials) {
    const bool passes = lowest_of(partials) <= visitor.limit;
    const unsigned passing = __ballot_sync(all_lanes, passes);
    if (passes) {
      const int at = queued_ + lanes_before(passing);
      queue_.partials[0][at] = {partials[0], partials[1], partials[2], partials[3]};
      queue_.partials[1][at] = {partials[4], partials[5], partials[6], partials[7]};
      queue_.origins[at] = {first_entry_, place};
    }
    queued_ += __popc(passing);
  }

  /// This must be called after every second `take`.
  __device__ void flush_if_full() {
    if (queued_ > flush_size) flush();
  }

  __device__ void flush() {
    append(estimator_, survivors_, visitors_, queue_, queued_, list_);
    queued_ = 0;
  }

 private:
  __device__ __noinline__ static void append(const Estimator& estimator, const Survivors& survivors,
                                             const Visitors& visitors, const Queue& queue, int queued, int list) {
    __syncwarp();
#pragma unroll 1
    for (int at = lane_id(); at < queued; at += warp_size) {
      const auto partial = [&](int i) { return (&queue.partials[i / 4][at].x)[i % 4]; };
      const int2 origin = queue.origins[at];
      const Visitor visitor = visitors.terms[origin.y];
      const std::uint32_t query = visitors.roundings[origin.y] / 2;
      unsigned passing = 0;
#pragma unroll
      for (int i = 0; i < lane_rows; ++i) passing |= unsigned{partial(i) <= visitor.limit} << i;
      int slot = atomicAdd(survivors.counts + query, __popc(passing));
      const CodeTile tile(estimator, list, origin.x / tile_rows);
#pragma unroll 1
      for (; passing != 0 && slot < survivors.capacity; passing &= passing - 1, ++slot) {
        const int i = __ffs(passing) - 1;
        survivors.hits[std::int64_t{query} * survivors.capacity + slot] = {
            query, key_of(estimator, fminf(partial(i) + visitor.offset, FLT_MAX)),
            tile.name_of(origin.x % tile_rows + i * octet)};
      }
    }
    __syncwarp();
  }

  const Estimator& estimator_;
  const Survivors& survivors_;
  const Visitors& visitors_;
  Queue& queue_;
  int list_;
  int first_entry_ = 0;
  int queued_ = 0;
};

}  // namespace halfnn::kernels::gpu
