// Chooses each query's lists from its products with the centroids, with one warp for each query.
#include "cuda/device/query.cuh"
#include "cuda/runtime/chain.cuh"
#include "cuda/shortlist/choice.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int warps = 4;
constexpr int capacity = 384;
constexpr int teams = warp_size / lanes_per_row;

/// The keys of centroids that are surely among the nearest, and of those that surely are not.
constexpr std::uint32_t surely_in = 0;
constexpr std::uint32_t surely_out = ~0U;

struct Held {
  std::uint32_t keys[capacity];
  int numbers[capacity];
  int groups[capacity];
  int size;
};

/// The ways to score a centroid, from the quickest to the scorer's own.
enum class Tier : std::uint8_t { rough, in_parallel, in_order };

class Chooser {
 public:
  __device__ Chooser(const Shortlist& shortlist, const Rows& queries, const CentroidTable& table,
                     std::int64_t query, int wanted)
      : table_(table),
        query_{queries.row(query), queries},
        halving_(shortlist.halvings[query]),
        products_(shortlist.products + query * shortlist.pitch),
        minima_(shortlist.minima + query * (shortlist.pitch / Shortlist::group)),
        wanted_(wanted) {}

  /// Finds candidates that include the nearest centroids. If they do not fit `held`, every centroid
  /// becomes one, with its key in `spare`.
  __device__ void gather(Held& held, std::uint32_t* spare) {
    keys_ = held.keys;
    numbers_ = held.numbers;
    const int groups = table_.pitch() / Shortlist::group;
    count_ = 4 * wanted_ <= 3 * min(groups, capacity) ? gather_from_groups(held, groups) : INT_MAX;
    if (count_ <= capacity) return;
    keys_ = spare;
    numbers_ = nullptr;
    count_ = table_.count;
#pragma unroll 4
    for (int c = lane_id(); c < count_; c += warp_size) keys_[c] = rough_key(c);
    __syncwarp();
  }

  /// Scores the close calls more exactly until none is left, and writes the nearest centroids.
  __device__ void choose(std::int32_t* lists) {
    std::uint64_t last = 0;
    for (Tier tier = Tier::rough;; tier = static_cast<Tier>(static_cast<int>(tier) + 1)) {
      const auto keys = cached_keys(count_, [&](int i) { return keys_[i]; });
      const std::uint32_t kth = warp_kth(keys, wanted_, wanted_);
      const uint2 close = close_to(kth, tier);
      last = probe_key(kth, -1);
      if (warp_count(keys, close.y) == wanted_) break;
      if (tier == Tier::in_order) {
        last = warp_threshold<std::uint64_t>(cached_keys<1>(count_, [&](int i) { return full_key(i); }),
                                             wanted_, wanted_);
        break;
      }
      rescore(close, tier == Tier::in_parallel);
    }
    for (int i = lane_id(), taken = 0; i - lane_id() < count_; i += warp_size) {
      const bool takes = i < count_ && full_key(i) <= last;
      const unsigned taking = __ballot_sync(all_lanes, takes);
      if (takes) lists[taken + lanes_before(taking)] = number(i);
      taken += __popc(taking);
    }
    __syncwarp();
  }

  /// Writes the query's pairs, and decides which of them are near.
  __device__ void enter(const std::int32_t* lists, const Choice& choice, Probe* pairs) const {
    for (int i = lane_id(); i < wanted_; i += warp_size) keys_[i] = rough_key(lists[i]);
    const auto key_at = [&](int i) { return probe_key(keys_[i], i); };
    const auto entries_within = [&](std::uint64_t limit) {
      float entries = 0;
      for (int i = lane_id(); i < wanted_; i += warp_size) {
        if (key_at(i) <= limit) entries += static_cast<float>(choice.sized.entries_in(lists[i]));
      }
      return lanes_sum(entries);
    };
    const float fewest = choice.thinning == 0 ? 0
                                              : fmaxf(static_cast<float>(choice.fewest_near_entries),
                                                      entries_within(~0ULL) / choice.thinning);
    std::uint64_t limit = 0;
    for (int near = choice.probes.near;; near += near / 4 + 1) {
      limit = warp_threshold<std::uint64_t>(cached_keys<1>(wanted_, key_at), near, near);
      if (near >= wanted_ || fewest == 0 || entries_within(limit) >= fewest) break;
    }
    for (int i = lane_id(); i < wanted_; i += warp_size) {
      pairs[i] = choice.probes.enter(lists[i], key_at(i) <= limit);
    }
  }

 private:
  __device__ int number(int i) const { return numbers_ == nullptr ? i : numbers_[i]; }
  __device__ std::uint64_t full_key(int i) const { return probe_key(keys_[i], number(i)); }

  __device__ std::uint32_t rough_key(int centroid) const {
    return ordered_bits(rough_score(products_[centroid], score_bias(table_, centroid)));
  }

  /// Returns the lowest and the highest key whose order with `key` the scorer might change.
  __device__ uint2 close_to(std::uint32_t key, Tier tier) const {
    if (tier == Tier::in_order) return {key, key};
    const float score = fminf(from_ordered_bits(key), FLT_MAX);
    const float summing = static_cast<float>(table_.dim + 64) * 0x1p-23F;
    const float length = sqrtf(halving_.squares) + halving_.error;
    const bool is_distance = table_.frame.metric != Metric::ip;
    float longest = table_.rows.longest;
    if (is_distance) {
      longest = fminf(longest, 2 * (length + sqrtf(fabsf(score) + halving_.squares)));
    }
    const float farthest = (length + longest) * (length + longest);
    float margin = summing * fabsf(score) + 0x1p-100F;
    if (tier == Tier::rough || !is_distance) margin += summing * farthest;
    if (tier == Tier::rough) margin += (2 * halving_.error + 4 * summing * length) * longest;
    return {ordered_bits(score - 2 * margin), max(key, ordered_bits(score + 2 * margin))};
  }

  /// Gathers the centroids that are near the worst of the best groups, and returns their number.
  /// The groups are disjoint, so at least as many centroids as groups reach that score.
  __device__ int gather_from_groups(Held& held, int groups) const {
    const auto minima = cached_keys<8>(groups, [&](int i) { return minima_[i]; });
    const std::uint32_t limit = close_to(warp_kth(minima, wanted_, wanted_ + 3), Tier::rough).y;
    int passed = 0;
#pragma unroll 4
    for (int group = lane_id(); group - lane_id() < groups; group += warp_size) {
      const bool passes = group < groups && minima_[group] <= limit;
      const unsigned passing = __ballot_sync(all_lanes, passes);
      const int at = passed + lanes_before(passing);
      if (passes && at < capacity) held.groups[at] = group;
      passed += __popc(passing);
    }
    if (passed > capacity) return passed;
    if (lane_id() == 0) held.size = 0;
    __syncwarp();
    // A group has one run of four centroids in each quarter of its 64.
    constexpr int in_flight = 4;
    for (int first = lane_id(); first < 4 * passed; first += in_flight * warp_size) {
      int starts[in_flight];
      float4 runs[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int run = min(first + i * warp_size, 4 * passed - 1);
        const int group = held.groups[run / 4];
        starts[i] = group / 4 * 64 + run % 4 * 16 + group % 4 * 4;
        runs[i] = rough_scores(starts[i]);
      }
#pragma unroll
      for (int i = 0; i < 4 * in_flight; ++i) {
        const float four[] = {runs[i / 4].x, runs[i / 4].y, runs[i / 4].z, runs[i / 4].w};
        const int centroid = starts[i / 4] + i % 4;
        const std::uint32_t key = ordered_bits(four[i % 4]);
        if (key > limit || centroid >= table_.count || first + i / 4 * warp_size >= 4 * passed) continue;
        const int at = atomicAdd(&held.size, 1);
        if (at >= capacity) continue;
        held.keys[at] = key;
        held.numbers[at] = centroid;
      }
    }
    __syncwarp();
    return held.size;
  }

  __device__ float4 rough_scores(int first) const {
    const float4 products = *reinterpret_cast<const float4*>(products_ + first);
    const float4 squares = *reinterpret_cast<const float4*>(table_.rows.squares + first);
    const float4 more = table_.biases == nullptr ? float4{} : *reinterpret_cast<const float4*>(table_.biases + first);
    return {rough_score(products.x, squares.x + more.x), rough_score(products.y, squares.y + more.y),
            rough_score(products.z, squares.z + more.z), rough_score(products.w, squares.w + more.w)};
  }

  /// Settles the candidates outside the `close` range, and scores the rest again, one for each team.
  __device__ void rescore(uint2 close, bool in_order) const {
    for (int first = 0; first < count_; first += warp_size) {
      const int i = first + lane_id();
      const std::uint32_t key = i < count_ ? keys_[i] : surely_out;
      const bool is_close = key >= close.x && key <= close.y;
      if (i < count_ && !is_close) keys_[i] = key < close.x ? surely_in : surely_out;
      for (unsigned left = __ballot_sync(all_lanes, is_close); left != 0;) {
        int own = -1;
#pragma unroll
        for (int team = 0; team < teams; ++team, left &= left - 1) {
          if (team == lane_id() / lanes_per_row && left != 0) own = first + __ffs(left) - 1;
        }
        const int centroid = own < 0 ? -1 : number(own);
        const float score = in_order ? score_in_order(centroid) : score_in_parallel(centroid);
        if (own >= 0 && part_of_row() == 0) keys_[own] = ordered_bits(score);
      }
    }
    __syncwarp();
  }

  __device__ float start_of(int centroid) const {
    return table_.biases == nullptr || centroid < 0 ? 0 : table_.biases[centroid];
  }

  __device__ Chunk differences(int centroid, int first) const {
    constexpr float largest = 1e30F;
    if (centroid < 0 || first >= table_.dim) return {};
    const Chunk other = load_chunk(
        table_.rows.halves + std::int64_t{centroid} * padded_dim(table_.dim) * sizeof(Half),
        Element::f16, first);
    Chunk chunk = query_.chunk(first);
    frame_chunk(chunk, halving_.multiplier, table_.frame.query_offsets + first);
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) {
      chunk.values[i] = fminf(fmaxf(chunk.values[i], -largest), largest) - other.values[i];
    }
    return chunk;
  }

  /// Asks the cache for all that a team is about to read, so that its loads overlap.
  __device__ void prefetch(int centroid) const {
    const int stride = padded_dim(table_.dim) * sizeof(Half);
    for (int at = part_of_row() * line_bytes; centroid >= 0 && at < stride; at += lanes_per_row * line_bytes) {
      prefetch_nearby(table_.rows.halves + std::int64_t{centroid} * stride + at);
    }
    for (int at = lane_id() * line_bytes; at < query_.like.stride(); at += warp_size * line_bytes) {
      prefetch_nearby(query_.data + at);
    }
    for (int at = lane_id() * warp_size; at < table_.dim; at += warp_size * warp_size) {
      prefetch_nearby(table_.frame.query_offsets + at);
    }
  }

  __device__ float score_in_parallel(int centroid) const {
    prefetch(centroid);
    float sum = 0;
    for (int first = part_of_row() * chunk_elements; first < table_.dim; first += lanes_per_row * chunk_elements) {
      const Chunk chunk = differences(centroid, first);
#pragma unroll
      for (const float difference : chunk.values) sum = fmaf(difference, difference, sum);
    }
    return start_of(centroid) + lanes_sum<lanes_per_row>(sum);
  }

  /// Returns the same score, to the bit, as the centroid scorer. The running sum passes from lane
  /// to lane, so that the columns are added in order.
  __device__ float score_in_order(int centroid) const {
    float sum = start_of(centroid);
    for (int round = 0; round < table_.dim; round += lanes_per_row * chunk_elements) {
      const Chunk chunk = differences(centroid, round + part_of_row() * chunk_elements);
#pragma unroll 1
      for (int part = 0; part < lanes_per_row; ++part) {
#pragma unroll
        for (const float difference : chunk.values) sum = fmaf(difference, difference, sum);
        sum = __shfl_sync(all_lanes, sum, part, lanes_per_row);
      }
    }
    return sum;
  }

  const CentroidTable& table_;
  PlainVector query_;
  Halving halving_;
  const float* products_;
  const std::uint32_t* minima_;
  int wanted_;
  std::uint32_t* keys_ = nullptr;
  const int* numbers_ = nullptr;  ///< Null if every centroid is a candidate.
  int count_ = 0;
};

__global__ __launch_bounds__(warps* warp_size, 8) void choose_kernel(
    const __grid_constant__ Shortlist shortlist, const __grid_constant__ Rows queries,
    const __grid_constant__ CentroidTable table, const __grid_constant__ Choice choice) {
  __shared__ Held held[warps];
  take_turn();
  const std::int64_t warp = thread_in_grid() / warp_size;
  if (warp >= shortlist.choosers) return;
  const int wanted = choice.probes.per_query;
  // The last query is taken first, since its products are the likeliest to be in cache.
  for (std::int64_t query = queries.count - 1 - warp; query >= 0; query -= shortlist.choosers) {
    std::int32_t* lists = choice.lists + query * wanted;
    Chooser chooser(shortlist, queries, table, query, wanted);
    chooser.gather(held[warp_id()], shortlist.spare + warp * shortlist.pitch);
    chooser.choose(lists);
    if (choice.probes.pairs != nullptr) chooser.enter(lists, choice, choice.probes.pairs + query * wanted);
    if (choice.first_tiles != nullptr) {
      number_tiles(choice.sized, lists, wanted, choice.first_tiles + query * (wanted + 1));
    }
    __syncwarp();
  }
}

}  // namespace

void choose_lists(const Shortlist& shortlist, Rows queries, const CentroidTable& table,
                  const Choice& choice, Chain chain) {
  launch_in(chain, "picking lists", choose_kernel,
            {ceil_div(std::min<std::int64_t>(queries.count, shortlist.choosers), warps), warps * warp_size},
            shortlist, queries, table, choice);
}

}  // namespace halfnn::kernels::gpu
