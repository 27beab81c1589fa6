// Takes a query from its surviving codes to its results, with one block for each query. The block
// selects the nearest codes, finds their rows, computes each row's distance once, and sorts those.
#include "cuda/bits/homes.cuh"
#include "cuda/bits/sift.cuh"
#include "cuda/device/direct.cuh"
#include "cuda/runtime/chain.cuh"
#include "cuda/select/select.cuh"
#include "kernels/bits/doubts.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int batch_threads = 128;

/// The block's dynamic shared memory. `finish_bytes` gives its size.
struct Room {
  /// The query. A row is read in units of 16 bytes, and pair p of unit u lies at `p * units + u`.
  double2* query;
  Hit* hits;
  const std::byte** rows;
  Hit* sifted;

  __device__ explicit Room(const Finish& finish)
      : query(reinterpret_cast<double2*>(dynamic_memory)),
        hits(reinterpret_cast<Hit*>(query + padded_dim(finish.queries.dim) / 2)),
        rows(reinterpret_cast<const std::byte**>(hits + finish.depth)),
        sifted(reinterpret_cast<Hit*>(rows + round_up(finish.depth, 2))) {}
};

/// What the steps hand to each other.
struct Progress {
  std::uint32_t first_key;
  std::uint32_t last_key;
  std::uint64_t last_name;
  int codes;
  int rows;
  double squares;  ///< The query's squared length, summed as a row's is.
};

/// Sums `add(sum, pair of the query, pair of the row)` over a row, among one team of lanes. The
/// whole warp must call this, and a team with no row passes null.
template <class T, class Add>
__device__ DirectSums sum_over(const std::byte* row, const Room& room, int units, const Add& add) {
  using Unit = Pack<T, sizeof(uint4) / sizeof(T)>;
  constexpr int in_flight = 6;
  DirectSums sums;
  for (int first = threadIdx.x % lanes_per_row; row != nullptr && first < units; first += in_flight * lanes_per_row) {
    Unit held[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const int unit = first + i * lanes_per_row;
      if (unit < units) held[i].wides[0] = __ldcs(reinterpret_cast<const uint4*>(row) + unit);
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const int unit = first + i * lanes_per_row;
      if (unit >= units) break;
#pragma unroll
      for (int p = 0; p < sizeof(uint4) / sizeof(T) / 2; ++p) {
        const double2 query = room.query[p * units + unit];
        const float2 own = held[i].pair(p);
        add(sums, query.x, own.x);
        add(sums, query.y, own.y);
      }
    }
  }
  return {lanes_sum<lanes_per_row>(sums.cross), lanes_sum<lanes_per_row>(sums.row_squares)};
}

template <class Team>
class Finisher {
 public:
  __device__ Finisher(const Estimator& estimator, const Finish& finish, Progress& progress, int query)
      : estimator_(estimator),
        finish_(finish),
        progress_(progress),
        room_(finish),
        query_(query),
        units_(static_cast<int>(finish.originals.stride() / sizeof(uint4))) {}

  __device__ Hit* sifted() const { return room_.sifted; }

  /// The threads from `first` on widen the query into shared memory.
  __device__ void stage_query(int first) const {
    const Rows& queries = finish_.queries;
    const int pairs = padded_dim(queries.dim) / 2;
    const int unit_pairs = pairs / units_;
    visit(queries.element, [&]<class T>(T) {
      const auto* values = reinterpret_cast<const typename Traits<T>::Scalar*>(queries.row(query_));
#pragma unroll 4
      for (int p = threadIdx.x - first; p < pairs; p += blockDim.x - first) {
        room_.query[p % unit_pairs * units_ + p / unit_pairs] = {Traits<T>::scalar(values[2 * p]), Traits<T>::scalar(values[2 * p + 1])};
      }
    });
  }

  /// Finds the farthest of the nearest `depth` codes. The first warp calls this.
  __device__ void find_last(const Hit* hits, int count) const {
    const int depth = finish_.depth;
    const auto keys = cached_keys<8>(count, [&](int i) { return hits[i].key; });
    const std::uint32_t last_key = count < depth ? ~0U : warp_kth(keys, depth, depth);
    std::uint64_t last_name = ~0ULL;
    if (count > depth && warp_count(keys, last_key) > depth) {
      const int wanted = depth - (last_key == 0 ? 0 : warp_count(keys, last_key - 1));
      const auto names = cached_keys<1>(count, [&](int i) { return hits[i].key == last_key ? static_cast<std::uint64_t>(hits[i].id) : ~std::uint64_t{0}; });
      last_name = warp_threshold<std::uint64_t>(names, wanted, wanted);
    }
    std::uint32_t first_key = ~0U;
    keys([&](std::uint32_t key) { first_key = min(first_key, key); });
    first_key = lanes_min(first_key);
    if (lane_id() == 0) progress_ = {first_key, last_key, last_name};
  }

  __device__ void finish(const Hit* hits, int count, Held<Team>& held) const {
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
      const Hit hit = hits[i];
      if (hit.key > progress_.last_key) continue;
      if (hit.key == progress_.last_key && static_cast<std::uint64_t>(hit.id) > progress_.last_name) continue;
      room_.hits[atomicAdd(&progress_.codes, 1)].id = hit.id;
    }
    __syncthreads();
    find_rows();
    __syncthreads();
    compute_keys();
    __syncthreads();
    if (warp_id() != 0) return;
    typename Team::Shared none;
    hold_best(held, none, room_.hits, progress_.rows, finish_.results.k);
    write_held(&held, query_, 1, finish_.results, warp_size);
    if (finish_.doubts != nullptr && progress_.last_key != ~0U) judge(held.hits[finish_.results.k - 1]);
  }

 private:
  /// Turns the addresses of the codes into the ids and the places of their distinct rows.
  __device__ void find_rows() const {
    const Lists& originals = finish_.originals;
    const int codes = progress_.codes;
    if (warp_id() == blockDim.x / warp_size - 1 && originals.frame.metric == Metric::cosine) sum_squares();
    // A row stays in its thread's registers until all threads have looked for its earlier copy.
    for (int first = 0; first < codes; first += blockDim.x) {
      const int i = first + threadIdx.x;
      const std::byte* row = nullptr;
      std::int64_t id = -1;
      if (i < codes) {
        const std::int64_t address = room_.hits[i].id;
        id = estimator_.lists.table[list_in(address)].ids[place_in(address)];
        const std::int64_t home = home_of(estimator_.lists, address);
        if (home >= 0) row = originals.table[list_in(home)].rows + place_in(home) * originals.stride();
        room_.rows[i] = row;
      }
      const int earlier = progress_.rows;
      __syncthreads();
      bool is_new = row != nullptr;
      if (is_new && estimator_.lists.count > originals.count) {
#pragma unroll 4
        for (int j = 0; j < earlier; ++j) is_new &= room_.rows[j] != row;
#pragma unroll 4
        for (int j = first; j < i; ++j) is_new &= room_.rows[j] != row;
      }
      __syncthreads();
      if (is_new) {
        const int at = atomicAdd(&progress_.rows, 1);
        room_.rows[at] = row;
        room_.hits[at].id = id;
      }
      __syncthreads();
    }
  }

  /// Sums in the order of `sum_over`, so that a vector's cosine with itself is exactly 1.
  __device__ void sum_squares() const {
    const int unit_pairs = padded_dim(finish_.queries.dim) / 2 / units_;
    double sum = 0;
    for (int unit = threadIdx.x % lanes_per_row; unit < units_; unit += lanes_per_row) {
      for (int p = 0; p < unit_pairs; ++p) {
        const double2 pair = room_.query[p * units_ + unit];
        sum = fma(pair.y, pair.y, fma(pair.x, pair.x, sum));
      }
    }
    sum = lanes_sum<lanes_per_row>(sum);
    if (lane_id() == 0) progress_.squares = sum;
  }

  template <class T>
  __device__ DirectSums sums_of(const std::byte* row) const {
    if (finish_.originals.frame.metric == Metric::l2) {
      return sum_over<T>(row, room_, units_, [](DirectSums& sums, double q, double x) { sums.cross = fma(q - x, q - x, sums.cross); });
    }
    return sum_over<T>(row, room_, units_, [](DirectSums& sums, double q, double x) {
      sums = {fma(q, x, sums.cross), fma(x, x, sums.row_squares)};
    });
  }

  __device__ void compute_keys() const {
    const QueryFacts facts{.squares = progress_.squares, .in_integers = finish_.results.facts[query_].in_integers};
    const int rows = progress_.rows;
    const int teams = blockDim.x / lanes_per_row;
    for (int i = threadIdx.x / lanes_per_row; i - lane_id() / lanes_per_row < rows; i += teams) {
      const std::byte* row = i < rows ? room_.rows[i] : nullptr;
      const DirectSums sums = visit(finish_.originals.decoded_element(), [&]<class T>(T) { return sums_of<T>(row); });
      if (i < rows && threadIdx.x % lanes_per_row == 0) room_.hits[i].key = finish_.results.ranking.key(facts, sums);
    }
  }

  /// Marks the query if it is in doubt. The first warp calls this.
  __device__ void judge(const Hit& kth) const {
    const Frame& frame = finish_.originals.frame;
    const QueryFacts facts = finish_.results.facts[query_];
    Ranking ranking = finish_.results.ranking;
    ranking.form = OutputForm::distances;
    RerankedQuery query{from_ordered_bits(progress_.first_key), from_ordered_bits(progress_.last_key),
                        kth.id < 0 ? INFINITY : ranking.distance(facts, kth.key), facts.squares};
    if (frame.metric == Metric::ip) {
      const int pairs = padded_dim(finish_.queries.dim) / 2;
      const int unit_pairs = pairs / units_;
      for (int p = lane_id(); p < pairs; p += warp_size) {
        const double2 pair = room_.query[p % unit_pairs * units_ + p / unit_pairs];
        query.with_offsets += pair.x * frame.offsets[2 * p] + pair.y * frame.offsets[2 * p + 1];
      }
      query.with_offsets = lanes_sum(query.with_offsets);
    }
    if (lane_id() != 0 || !query.is_in_doubt(frame, ranking.takes_root())) return;
    finish_.doubts[query_] = 1;
    finish_.signals->in_doubt = 1;
  }

  const Estimator& estimator_;
  const Finish& finish_;
  Progress& progress_;
  Room room_;
  int query_;
  int units_;
};

template <class Team>
__global__ __launch_bounds__(batch_threads, 8) void batch_kernel(const __grid_constant__ Estimator estimator,
                                                                 const __grid_constant__ Finish finish) {
  __shared__ Progress progress;
  __shared__ Held<Team> held;
  take_turn();
  const Survivors& survivors = finish.survivors;
  const int count = survivors.counts[blockIdx.x];
  if (count > survivors.capacity) {
    if (threadIdx.x == 0) finish.signals->overflowed = 1;
    return;
  }
  const Hit* hits = survivors.hits + std::int64_t{blockIdx.x} * survivors.capacity;
  const Finisher<Team> finisher(estimator, finish, progress, blockIdx.x);
  if (warp_id() == 0) {
    finisher.find_last(hits, count);
  } else {
    finisher.stage_query(warp_size);
  }
  finisher.finish(hits, count, held);
}

template <class Team>
__global__ __launch_bounds__(sift_threads) void sweep_kernel(const __grid_constant__ Estimator estimator,
                                                             const __grid_constant__ Sweep sweep,
                                                             const __grid_constant__ Finish finish) {
  __shared__ Progress progress;
  __shared__ Held<Team> held;
  take_turn();
  const Finisher<Team> finisher(estimator, finish, progress, sweep.query_of(blockIdx.x));
  finisher.stage_query(0);
  const int count = Sieve(estimator, sweep).keep(finish.depth, finisher.sifted(), sifted_hits(finish.depth));
  __syncthreads();
  if (warp_id() == 0) finisher.find_last(finisher.sifted(), count);
  finisher.finish(finisher.sifted(), count, held);
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Grid grid, Chain chain, const Arguments&... arguments) {
  constexpr int unreserved_bytes = 32 << 10;
  if (grid.shared_bytes > unreserved_bytes) reserve_shared_memory(kernel, most_finish_bytes);
  launch_in(chain, "reranking rows", kernel, grid, arguments...);
}

}  // namespace

void finish_batch(const Estimator& estimator, const Finish& finish, Chain chain) {
  static_assert(most_k_of<WarpTeam<5>> == most_finish_k);
  launch(finish.results.k <= most_k_of<WarpTeam<2>> ? batch_kernel<WarpTeam<2>> : batch_kernel<WarpTeam<5>>,
         {finish.queries.count, batch_threads, finish_bytes(finish.queries.dim, finish.depth, false)},
         chain, estimator, finish);
}

void finish_sweep(const Estimator& estimator, const Sweep& sweep, const Finish& finish, Chain chain) {
  launch(finish.results.k <= most_k_of<WarpTeam<2>> ? sweep_kernel<WarpTeam<2>> : sweep_kernel<WarpTeam<5>>,
         {sweep.members, sift_threads, finish_bytes(finish.queries.dim, finish.depth, true)}, chain,
         estimator, sweep, finish);
}

}  // namespace halfnn::kernels::gpu
