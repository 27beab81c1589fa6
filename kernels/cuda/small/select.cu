// All that follows the scan of a small batch, with one block for each query.
//
// Groups are disjoint, so the k best groups hold k rows that beat every row of a worse group. Where
// scores are estimates, the limit is widened by their margins.
#include "cuda/device/direct.cuh"
#include "cuda/device/scores.cuh"
#include "cuda/runtime/chain.cuh"
#include "cuda/select/select.cuh"
#include "cuda/small/small.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 1024;
constexpr int minima_count = 256;
constexpr int most_groups = 224;
constexpr int group_rows = tile_rows / groups_per_tile;

/// Holds a Stop as plain words, since a type in shared memory can have no initialisers.
struct alignas(Stop) StopWords {
  std::uint32_t words[sizeof(Stop) / sizeof(std::uint32_t)];
};

struct Shared {
  Hit hits[most_groups * group_rows];
  StopWords stops[small_probes];
  std::uint32_t minima[minima_count];
  int groups[most_groups];
  int kept;
  std::uint32_t limit;
  std::uint32_t worst;
};

class Selector {
 public:
  __device__ Selector(Shared& shared, const Comparison& comparison, const SmallWork& work)
      : shared_(shared),
        comparison_(comparison),
        stops_(reinterpret_cast<const Stop*>(shared.stops)),
        probes_(work.probes),
        costs_(work.costs + blockIdx.x * work.groups_per_query),
        quads_(stops_[probes_ - 1].last_group / 4) {}

  /// Returns a cost that at least k groups reach. With too few groups, it returns the highest cost
  /// that a row can have.
  __device__ std::uint32_t first_limit(int k) const {
    std::uint32_t lowest = ~0U;
    for (int i = threadIdx.x; i < quads_; i += threads) {
      const uint4 quad = reinterpret_cast<const uint4*>(costs_)[i];
      lowest = min(lowest, min(min(quad.x, quad.y), min(quad.z, quad.w)));
    }
    atomicMin(&shared_.minima[threadIdx.x % minima_count], lowest);
    __syncthreads();
    if (warp_id() == 0) {
      const std::uint32_t limit = threshold_among<minima_count>(shared_.minima, k, k + 2);
      if (lane_id() == 0) shared_.limit = limit;
    }
    __syncthreads();
    return min(shared_.limit, highest_cost());
  }

  /// Keeps the groups whose cost is within the limit, and returns whether they all fitted.
  __device__ bool keep_groups(std::uint32_t limit) const {
    for (int i = threadIdx.x; i < quads_; i += threads) {
      const uint4 quad = reinterpret_cast<const uint4*>(costs_)[i];
      const std::uint32_t four[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        if (four[c] > limit) continue;
        const int at = atomicAdd(&shared_.kept, 1);
        if (at < most_groups) shared_.groups[at] = 4 * i + c;
      }
    }
    __syncthreads();
    return shared_.kept <= most_groups;
  }

  /// Widens the limit to allow for the error of estimates. The new limit admits every row that may
  /// beat the worst possible score of any kept group's best row. This also empties the kept groups,
  /// so that they can be gathered again.
  __device__ std::uint32_t widened(std::uint32_t limit, float margin) const {
    for (int i = threadIdx.x; i < rows(); i += threads) {
      const Row row = row_at(i);
      if (row.place < 0) continue;
      const float best = from_ordered_bits(~costs_[shared_.groups[i / group_rows]]);
      const float worst = comparison_.margins.worst(best, row.list->extents[row.place]);
      atomicMax(&shared_.worst, Order<float>::cost(worst));
    }
    __syncthreads();
    if (threadIdx.x == 0) shared_.kept = 0;
    __syncthreads();
    return max(limit, Order<float>::cost(Order<float>::least_for(shared_.worst, margin)));
  }

  /// Turns the rows of the kept groups into hits.
  __device__ void compute_rows() const {
    constexpr int teams = warp_size / lanes_per_row;
    for (int first = warp_id() * teams; first < rows(); first += threads / lanes_per_row) {
      const int i = first + lane_id() / lanes_per_row;
      const Row row = row_at(i);
      const bool present = row.place >= 0;
      const std::int64_t id =
          present ? comparison_.id_of(row.list->ids, row.list->number, row.place) : -1;
      const std::uint32_t key = direct_key(comparison_, blockIdx.x,
                                           StoredRow::at(comparison_.lists, *row.list, row.place));
      if (part_of_row() == 0) shared_.hits[i] = {blockIdx.x, present ? key : ~0U, id};
    }
    __syncthreads();
  }

  __device__ int rows() const { return shared_.kept * group_rows; }

  __device__ std::uint32_t highest_cost() const {
    return comparison_.exact() ? Order<int>::cost(Order<int>::lowest)
                               : Order<float>::cost(-FLT_MAX);
  }

 private:
  struct Row {
    const List* list;
    int place;  ///< The place is -1 if the row is removed or past the list's end.
  };

  __device__ Row row_at(int i) const {
    const int group = shared_.groups[i / group_rows];
    int stop = 0;
    for (int step = small_probes / 2; step > 0; step /= 2) {
      if (stop + step < probes_ && stops_[stop + step].first_group <= group) stop += step;
    }
    const List& list = stops_[stop].list;
    const int own = group - stops_[stop].first_group;
    const int entry = own / groups_per_tile * tile_rows + i % group_rows * groups_per_tile +
                      own % groups_per_tile;
    return {&list, entry < list.size ? list.place_of(entry) : -1};
  }

  Shared& shared_;
  const Comparison& comparison_;
  const Stop* stops_;
  int probes_;
  const std::uint32_t* costs_;
  int quads_;
};

/// Loads the query's stops into shared memory. It also clears the counters for the next search.
__device__ void load_stops(Shared& shared, const SmallWork& work) {
  if (threadIdx.x < work.probes) {
    const Stop stop = work.stops[blockIdx.x * work.probes + threadIdx.x];
    shared.stops[threadIdx.x] = bits_as<StopWords>(stop);
    work.visitors[stop.number] = 0;
  }
  if (threadIdx.x < minima_count) shared.minima[threadIdx.x] = ~0U;
  if (threadIdx.x == 0) shared.kept = shared.worst = 0;
  if (thread_in_grid() == 0) *work.item_count = *work.ticket = 0;
  __syncthreads();
}

template <class Team>
__global__ __launch_bounds__(threads) void small_select_kernel(
    const __grid_constant__ Comparison comparison, const __grid_constant__ SmallWork work,
    const __grid_constant__ Results results, Signals* signals) {
  __shared__ Shared shared;
  __shared__ Held<Team> held;
  take_turn();
  const float margin = comparison.exact() ? 0 : comparison.margins.of(comparison.facts[blockIdx.x]);
  load_stops(shared, work);
  const Selector selector(shared, comparison, work);
  const std::uint32_t limit = selector.first_limit(results.k);
  bool fits = isfinite(margin) && selector.keep_groups(limit);
  if (fits && !comparison.exact() && limit != selector.highest_cost()) {
    fits = selector.keep_groups(selector.widened(limit, margin));
  }
  if (!fits) {
    if (threadIdx.x == 0) signals->overflowed = 1;
    return;
  }
  selector.compute_rows();
  if (warp_id() != 0) return;
  typename Team::Shared none;
  hold_best(held, none, shared.hits, selector.rows(), results.k);
  write_held(&held, blockIdx.x, 1, results, warp_size);
}

}  // namespace

void small_select(const Comparison& comparison, SmallWork work, Results results, Signals* signals,
                  Chain chain) {
  static_assert(most_k_of<WarpTeam<5>> == small_k);
  const auto kernel = results.k <= most_k_of<WarpTeam<2>> ? small_select_kernel<WarpTeam<2>>
                                                          : small_select_kernel<WarpTeam<5>>;
  launch_in(chain, "selecting the nearest rows", kernel, {work.queries, threads}, comparison, work,
            results, signals);
}

}  // namespace halfnn::kernels::gpu
