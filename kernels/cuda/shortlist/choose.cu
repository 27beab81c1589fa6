// Chooses each query's lists from its products with the centroids, with one warp for each query.
//
// The warp gathers a few more centroids than it wants, and sorts them by their rough scores. Those
// on either side of the cut that are too close to call are scored again, and sorted among
// themselves.
#include "cuda/device/query.cuh"
#include "cuda/runtime/chain.cuh"
#include "cuda/shortlist/choice.cuh"
#include "halfnn/scorer.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int warps = 4;
constexpr int capacity = 512;

/// A centroid's `probe_key`.
using Key = std::uint64_t;

struct Held {
  Key keys[capacity];
  int groups[capacity];
};

__device__ float score_in(Key key) {
  return from_ordered_bits(static_cast<std::uint32_t>(key >> 32U));
}

/// Sorts keys in any memory, by a bitonic network in which every comparison has the same direction.
/// The places past the end then need not exist.
__device__ void sort_keys(Key* keys, int count) {
  __syncwarp();
#pragma unroll 1
  for (int half = 1; half < count; half *= 2) {
#pragma unroll 1
    for (int gap = half, flip = 2 * half - 1; gap > 0; gap /= 2, flip = gap) {
#pragma unroll 1
      for (int i = lane_id();; i += warp_size) {
        const int low = i + (i & -gap);
        if (low >= count) break;
        if ((low ^ flip) >= count) continue;
        const Key first = keys[low];
        const Key second = keys[low ^ flip];
        if (first <= second) continue;
        keys[low] = second;
        keys[low ^ flip] = first;
      }
      __syncwarp();
    }
  }
}

/// One query, and the ways to score its centroids.
class Scorer {
 public:
  __device__ Scorer(const Shortlist& shortlist, const Rows& queries, const CentroidTable& table,
                    std::int64_t query)
      : table_(table),
        query_{queries.row(query), queries},
        halving_(shortlist.halvings[query]),
        products_(shortlist.products + query * shortlist.pitch) {}

  /// Returns the rough scores of four centroids, from `first` on.
  __device__ float4 rough(int first) const {
    float4 biases = __ldg(reinterpret_cast<const float4*>(table_.rows.squares + first));
    if (table_.biases != nullptr) {
      const float4 starts = __ldg(reinterpret_cast<const float4*>(table_.biases + first));
      biases = {biases.x + starts.x, biases.y + starts.y, biases.z + starts.z, biases.w + starts.w};
    }
    return rough_scores(*reinterpret_cast<const float4*>(products_ + first), biases);
  }

  /// Returns how far a score can be from this one, if the scorer orders the two the other way. The
  /// scores are rough ones, or else they come from `score_in_parallel`.
  __device__ float doubt_around(float score, bool is_rough) const {
    const float summing = static_cast<float>(table_.dim + 64) * 0x1p-23F;
    const float size = fminf(fabsf(score), FLT_MAX);
    const float length = sqrtf(halving_.squares) + halving_.error;
    const bool is_distance = table_.frame.metric != Metric::ip;
    float longest = table_.rows.longest;
    if (is_distance) longest = fminf(longest, 2 * (length + sqrtf(size + halving_.squares)));
    float error = summing * size + 0x1p-100F;
    if (is_rough || !is_distance) error += summing * (length + longest) * (length + longest);
    if (is_rough) error += (2 * halving_.error + 4 * summing * length) * longest;
    return 2 * error;
  }

  /// Gives the keys scores in floats, for which the warp shares out the columns.
  __device__ void score_in_parallel(Key* keys, int count) const {
    constexpr int together = 4;
#pragma unroll 1
    for (int at = 0; at < count; at += together) {
      float sums[together] = {};
#pragma unroll 1
      for (int first = lane_id() * chunk_elements; first < table_.dim;
           first += warp_size * chunk_elements) {
        Pack<Half, chunk_elements> centroids[together];
#pragma unroll
        for (int i = 0; i < together; ++i)
          centroids[i] = chunk_of(list_of(keys[min(at + i, count - 1)]), first);
        const Chunk query = framed(first);
#pragma unroll
        for (int i = 0; i < together; ++i) {
          if (i < 2 || at + i < count) sums[i] = add_squares(sums[i], query, centroids[i]);
        }
      }
#pragma unroll
      for (int i = 0; i < together; ++i) {
        const float sum = lanes_sum(sums[i]);
        sums[0] = lane_id() == i ? sum : sums[0];
      }
      __syncwarp();
      if (lane_id() < min(together, count - at)) {
        const int centroid = list_of(keys[at + lane_id()]);
        keys[at + lane_id()] =
            probe_key(ordered_bits(start_of(table_, centroid) + sums[0]), centroid);
      }
    }
  }

  /// Gives the keys the same scores, to the bit, as the centroid scorer. A team takes each, and
  /// passes the running sum from lane to lane, so that the columns are added in order.
  __device__ void score_in_order(Key* keys, int count) const {
#pragma unroll 1
    for (int at = lane_id() / lanes_per_row; at - lane_id() / lanes_per_row < count;
         at += warp_size / lanes_per_row) {
      const int centroid = list_of(keys[min(at, count - 1)]);
      float sum = start_of(table_, centroid);
#pragma unroll 1
      for (int round = 0; round < table_.dim; round += lanes_per_row * chunk_elements) {
        const int first = round + part_of_row() * chunk_elements;
        const Chunk query = first < table_.dim ? framed(first) : Chunk{};
        const auto other =
            first < table_.dim ? chunk_of(centroid, first) : Pack<Half, chunk_elements>{};
#pragma unroll 1
        for (int part = 0; part < lanes_per_row; ++part) {
          sum = __shfl_sync(all_lanes, add_squares(sum, query, other), part, lanes_per_row);
        }
      }
      __syncwarp();
      if (at < count && part_of_row() == 0) keys[at] = probe_key(ordered_bits(sum), centroid);
    }
  }

 private:
  __device__ Pack<Half, chunk_elements> chunk_of(std::int64_t centroid, int first) const {
    return Pack<Half, chunk_elements>::load(
        table_.rows.halves + centroid * padded_dim(table_.dim) * sizeof(Half), first);
  }

  /// The limit changes no score, and keeps a query that is not finite from giving NaN.
  __device__ Chunk framed(int first) const {
    constexpr float largest = 1e30F;
    Chunk chunk = query_.chunk(first);
    frame_chunk(chunk, halving_.multiplier, table_.frame.query_offsets + first);
#pragma unroll
    for (float& value : chunk.values) value = fminf(value, largest);
    return chunk;
  }

  __device__ static float add_squares(float sum, const Chunk& query,
                                      const Pack<Half, chunk_elements>& centroid) {
#pragma unroll
    for (int i = 0; i < chunk_elements; i += 2) {
      sum = device::add_squared_difference(sum, {query.values[i], query.values[i + 1]},
                                           centroid.pair(i / 2));
    }
    return sum;
  }

  const CentroidTable& table_;
  PlainVector query_;
  Halving halving_;
  const float* products_;
};

/// Writes the keys of the centroids whose rough scores are within a limit, as far as there is
/// `room`, and returns their number. It looks at `runs` runs of four, which start at
/// `start_of_run`.
template <class StartOfRun>
__device__ int gather(const Scorer& scorer, const CentroidTable& table, float limit, int runs,
                      const StartOfRun& start_of_run, Key* keys, int room) {
  constexpr int in_flight = 3;
  int count = 0;
#pragma unroll 1
  for (int first = lane_id(); first - lane_id() < runs; first += in_flight * warp_size) {
    int starts[in_flight];
    float4 scores[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      starts[i] = start_of_run(min(first + i * warp_size, runs - 1));
      scores[i] = scorer.rough(starts[i]);
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const float four[] = {scores[i].x, scores[i].y, scores[i].z, scores[i].w};
      const int real = first + i * warp_size < runs ? table.count - starts[i] : 0;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const bool passes = four[j] <= limit && j < real;
        const unsigned passing = __ballot_sync(all_lanes, passes);
        const int at = count + lanes_before(passing);
        if (passes && at < room) keys[at] = probe_key(ordered_bits(four[j]), starts[i] + j);
        count += __popc(passing);
      }
    }
  }
  return count;
}

/// Gathers the centroids that are near the worst of the best groups. The groups are disjoint, so at
/// least as many centroids as groups reach that score.
__device__ int gather_from_groups(const Scorer& scorer, const CentroidTable& table,
                                  const std::uint32_t* minima, int wanted, Held& held) {
  const int groups = table.pitch() / Shortlist::group;
  const auto keys = cached_keys<8>(groups, [&](int i) { return minima[i]; });
  const float reached = from_ordered_bits(warp_kth(keys, wanted, wanted + wanted / 16 + 2));
  const float limit = reached + scorer.doubt_around(reached, true);
  const std::uint32_t limit_bits = ordered_bits(limit);
  int own = 0;
  keys([&](std::uint32_t key) { own += key <= limit_bits; });
  int at = running_sum(own);
  const int passed = __shfl_sync(all_lanes, at, warp_size - 1);
  if (passed > capacity) return passed;
  int group = lane_id();
  keys([&](std::uint32_t key) {
    if (key <= limit_bits) held.groups[--at] = group * Shortlist::group;
    group += warp_size;
  });
  __syncwarp();

  return gather(
      scorer, table, limit, 4 * passed, [&](int run) { return held.groups[run / 4] + run % 4 * 4; },
      held.keys, capacity);
}

/// Drops the keys that are surely not among the `wanted` lowest, and returns the number left. Many
/// of the wanted share a group if they are many, and the groups then let far too many through.
__device__ int thin_out(const Scorer& scorer, Key* keys, int count, int wanted) {
  if (count <= max(2 * warp_size, wanted + wanted / 4)) return count;
  __syncwarp();
  const auto scores =
      cached_keys<4>(count, [&](int i) { return static_cast<std::uint32_t>(keys[i] >> 32U); });
  const float reached = from_ordered_bits(warp_kth(scores, wanted));
  const float limit = reached + scorer.doubt_around(reached, true);
  int kept = 0;
  for (int i = lane_id(); i - lane_id() < count; i += warp_size) {
    const Key key = keys[min(i, count - 1)];
    const bool keeps = i < count && score_in(key) <= limit;
    const unsigned keeping = __ballot_sync(all_lanes, keeps);
    __syncwarp();
    if (keeps) keys[kept + lanes_before(keeping)] = key;
    kept += __popc(keeping);
  }
  return kept;
}

/// Finds the limit among all the centroids, whose keys first lie in `spare`.
__device__ int gather_from_all(const Scorer& scorer, const CentroidTable& table, int wanted,
                               Key* spare) {
  const auto in_order = [](int run) { return 4 * run; };
  const int count =
      gather(scorer, table, INFINITY, table.pitch() / 4, in_order, spare, table.count);
  __syncwarp();
  const auto keys =
      cached_keys<1>(count, [&](int i) { return static_cast<std::uint32_t>(spare[i] >> 32U); });
  const float reached = from_ordered_bits(warp_kth(keys, wanted));
  __syncwarp();
  return gather(scorer, table, reached + scorer.doubt_around(reached, true), table.pitch() / 4,
                in_order, spare, table.count);
}

/// Takes sorted keys, and leaves the `wanted` nearest centroids at their start.
__device__ void settle(const Scorer& scorer, Key* keys, int count, int wanted) {
#pragma unroll 1
  for (const bool is_rough : {true, false}) {
    if (count == wanted) return;
    const float last_in = score_in(keys[wanted - 1]);
    const float first_out = score_in(keys[wanted]);
    const float doubt = scorer.doubt_around(last_in, is_rough);
    const float highest = last_in + doubt;
    if (first_out > highest) return;
    const float lowest = fminf(first_out, FLT_MAX) - doubt;
    int surely_in = 0;
    int maybe_in = 0;
    for (int i = lane_id(); i < count; i += warp_size) {
      surely_in += i < wanted - 1 && score_in(keys[i]) < lowest;
      maybe_in += score_in(keys[i]) <= highest;
    }
    surely_in = lanes_sum(surely_in);
    count = lanes_sum(maybe_in) - surely_in;
    keys += surely_in;
    wanted -= surely_in;
    is_rough ? scorer.score_in_parallel(keys, count) : scorer.score_in_order(keys, count);
    sort_keys(keys, count);
  }
}

/// Writes a query's pairs. Its lists are near until they hold the tiles that the choice asks for.
__device__ void enter(const Key* keys, const Choice& choice, Probe* pairs) {
  const int wanted = choice.probes.per_query;
  const auto tiles_at = [&](int i) {
    return i < wanted && choice.thinning > 0 ? choice.sized.tiles_in(list_of(keys[i])) : 0;
  };
  const int first_tiles[] = {tiles_at(lane_id()), tiles_at(warp_size + lane_id())};
  int lacking = first_tiles[0] + first_tiles[1];
  for (int i = 2 * warp_size + lane_id(); i < wanted; i += warp_size) lacking += tiles_at(i);
  lacking = max(choice.fewest_near_tiles, lanes_sum(lacking) / max(choice.thinning, 1));
  for (int i = lane_id(); i - lane_id() < wanted; i += warp_size) {
    const int own = i < warp_size       ? first_tiles[0]
                    : i < 2 * warp_size ? first_tiles[1]
                                        : tiles_at(i);
    const int so_far = running_sum(own);
    if (i < wanted)
      pairs[i] =
          choice.probes.enter(list_of(keys[i]), i < choice.probes.near || so_far - own < lacking);
    lacking -= __shfl_sync(all_lanes, so_far, warp_size - 1);
  }
}

__global__ __launch_bounds__(warps* warp_size,
                             7) void choose_kernel(const __grid_constant__ Shortlist shortlist,
                                                   const __grid_constant__ Rows queries,
                                                   const __grid_constant__ CentroidTable table,
                                                   const __grid_constant__ Choice choice) {
  __shared__ Held all_held[warps];
  take_turn();
  const int warp = uniform(static_cast<int>(thread_in_grid() / warp_size));
  if (warp >= shortlist.choosers) return;
  Held& held = all_held[uniform(warp_id())];
  const int wanted = choice.probes.per_query;
  const int groups = shortlist.pitch / Shortlist::group;
  // The last query is taken first, since its products are the likeliest to be in cache.
#pragma unroll 1
  for (std::int64_t query = queries.count - 1 - warp; query >= 0; query -= shortlist.choosers) {
    const Scorer scorer(shortlist, queries, table, query);
    int count =
        5 * wanted <= 4 * min(groups, capacity)
            ? gather_from_groups(scorer, table, shortlist.minima + query * groups, wanted, held)
            : INT_MAX;
    Key* keys = held.keys;
    if (count <= capacity) {
      count = thin_out(scorer, held.keys, count, wanted);
      sort_keys(held.keys, count);
    } else {
      keys = shortlist.spare + std::int64_t{warp} * shortlist.pitch;
      count = gather_from_all(scorer, table, wanted, keys);
      sort_keys(keys, count);
    }
    settle(scorer, keys, count, wanted);

    std::int32_t* lists = choice.lists + query * wanted;
    for (int i = lane_id(); i < wanted; i += warp_size) lists[i] = list_of(keys[i]);
    if (choice.probes.pairs != nullptr) enter(keys, choice, choice.probes.pairs + query * wanted);
    if (choice.first_tiles != nullptr) {
      number_tiles(
          choice.sized, wanted, [&](int i) { return list_of(keys[i]); },
          choice.first_tiles + query * (wanted + 1));
    }
    __syncwarp();
  }
}

}  // namespace

void choose_lists(const Shortlist& shortlist, Rows queries, const CentroidTable& table,
                  const Choice& choice, Chain chain) {
  launch_in(chain, "picking lists", choose_kernel,
            {ceil_div(std::min<std::int64_t>(queries.count, shortlist.choosers), warps),
             warps * warp_size},
            shortlist, queries, table, choice);
}

}  // namespace halfnn::kernels::gpu
