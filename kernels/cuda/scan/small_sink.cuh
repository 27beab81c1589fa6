// The scan of a stored batch: where its work items come from, and what it does with scores.
#pragma once

#include "cuda/scan/sinks.cuh"

namespace halfnn::kernels::gpu {

/// Claims the block's next work item. One thread calls this. A block's first item needs no ticket,
/// and the ticket is left alone in the common case that there are no more items than blocks.
__device__ inline void claim_small_item(WorkItem& item, const Pass& pass, const SmallWork& work,
                                        const Lists& lists, bool first) {
  const int total = *work.item_count;
  int number = blockIdx.x;
  if (!first) number = gridDim.x + (total <= gridDim.x ? 0 : atomicAdd(work.ticket, 1));
  if (number >= total) {
    item.queries = 0;
    return;
  }
  const SmallItem stored = work.items[number];
  const int queries =
      min(work.visitors[stored.list] - stored.first_visitor, pass.shape.queries_per_item);
  const Slice slice{
      stored.list, stored.first_tile, stored.list * work.queries + stored.first_visitor,
      static_cast<std::uint16_t>(pass.shape.tiles_per_item), static_cast<std::uint16_t>(queries)};
  item = WorkItem::over(lists.table[stored.list], slice, pass.shape, number);
}

template <class Score, int MostQueries>
class SmallSink : public PlainSink {
 public:
  static constexpr bool wants_best = true;
  using Target = SmallWork;
  struct Shared {
    int numbers[MostQueries];
    alignas(8) int first_groups[MostQueries];
  };

  __device__ SmallSink(const SmallWork& work, Shared& shared, const Comparison& /*comparison*/,
                       const PassShape& /*shape*/)
      : work_(work), shared_(shared) {}

  __device__ void admit(int place, int query, int pair) {
    shared_.numbers[place] = query;
    shared_.first_groups[place] = query < 0 ? -1 : work_.pair_groups[pair];
  }

  __device__ void take(const WorkItem& /*item*/, TilePart part, int o,
                       const Scores<Score>& scores) {
    const int2 first = *reinterpret_cast<const int2*>(shared_.first_groups + own_query(o));
    std::uint32_t* costs = work_.costs + part.tile * groups_per_tile + fragment_row();
    if (first.x >= 0) costs[first.x] = Order<Score>::cost(scores.best(0));
    if (first.y >= 0) costs[first.y] = Order<Score>::cost(scores.best(1));
  }

 private:
  const SmallWork& work_;
  Shared& shared_;
};

}  // namespace halfnn::kernels::gpu
