// Takes a query from its surviving codes to its results, with one block for each query. The block
// selects the nearest codes, finds their rows, computes each row's distance once, and sorts those.
#pragma once

#include "cuda/bits/estimates.cuh"
#include "cuda/bits/homes.cuh"
#include "cuda/device/block.cuh"
#include "cuda/device/direct.cuh"
#include "cuda/finish/crew.cuh"
#include "cuda/select/select.cuh"
#include "kernels/bits/doubts.hpp"

namespace halfnn::kernels::gpu {

/// The block's dynamic shared memory. `finish_bytes` gives its size.
struct FinishRoom {
  /// The query. A row is read in units of 16 bytes, and pair p of unit u lies at `p * units + u`.
  double2* query;
  Hit* hits;  ///< A row's hit has the index of its list in the place of its query.
  const std::byte** rows;
  std::uint64_t* homes;  ///< For each code, the `probe_key` of its estimate and its row's list.
  Hit* sifted;

  __device__ FinishRoom(const Finish& finish, int most_rows)
      : query(reinterpret_cast<double2*>(dynamic_memory)),
        hits(reinterpret_cast<Hit*>(query + padded_dim(finish.queries.dim) / 2)),
        rows(reinterpret_cast<const std::byte**>(hits + most_rows)),
        homes(reinterpret_cast<std::uint64_t*>(rows + most_rows)),
        sifted(reinterpret_cast<Hit*>(homes + round_up(finish.depth, 2))) {}
};

/// What the steps hand to each other.
struct FinishProgress {
  std::uint32_t first_key;
  std::uint32_t last_key;
  std::uint64_t last_name;
  int codes;
  int rows;
  bool is_in_doubt;
  bool in_integers;
  double squares;  ///< The query's squared length, summed as a row's is.
};

/// The rows that a query in doubt has yet to be compared with.
struct Doubt {
  static_assert(RerankedQuery::lists_in_doubt == 2);
  int list = -1;
  int next_list = -1;
  int taken = 0;  ///< The number of entries that the block has taken from its part of `list`.
};

/// Sums a row with the query, among one team of lanes. The whole warp must call this, and a team
/// with no row passes null.
template <class T, bool Differences>
__device__ DirectSums sums_of(const std::byte* row, int units) {
  constexpr int team = lanes_per_row;
  using Unit = Pack<T, sizeof(uint4) / sizeof(T)>;
  constexpr int in_flight = sizeof(T) == 1 ? 1 : 3 * sizeof(T) / 2;
  const auto* query = reinterpret_cast<const double2*>(dynamic_memory);
  DirectSums sums;
  const auto add = [&](double q, double x) {
    sums.cross = Differences ? fma(q - x, q - x, sums.cross) : fma(q, x, sums.cross);
    if (!Differences) sums.row_squares = fma(x, x, sums.row_squares);
  };
#pragma unroll 1
  for (int first = part_of_row(); row != nullptr && first < units; first += in_flight * team) {
    Unit held[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (first + i * team < units)
        held[i].wides[0] = __ldg(reinterpret_cast<const uint4*>(row) + first + i * team);
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const int unit = first + i * team;
      if (i > 0 && unit >= units) break;
#pragma unroll
      for (int p = 0; p < sizeof(uint4) / sizeof(T) / 2; ++p) {
        const double2 pair = query[p * units + unit];
        add(pair.x, held[i].pair(p).x);
        add(pair.y, held[i].pair(p).y);
      }
    }
  }
  return {lanes_sum<team>(sums.cross), Differences ? 0 : lanes_sum<team>(sums.row_squares)};
}

/// `Sweeps` tells whether the block follows a sweep, and so has the threads to resolve a doubt.
template <class Team, bool Sweeps>
class Finisher {
 public:
  __device__ Finisher(const Estimator& estimator, const Finish& finish, FinishProgress& progress,
                      int query)
      : estimator_(estimator),
        finish_(finish),
        progress_(progress),
        room_(finish, finish_rows(finish.depth, Sweeps)),
        query_(query),
        units_(static_cast<int>(finish.originals.stride() / sizeof(uint4))) {}

  __device__ Hit* sifted() const { return room_.sifted; }

  /// The threads from `first` on widen the query into shared memory.
  __device__ void stage_query(int first) const {
    const Rows& queries = finish_.queries;
    const int pairs = padded_dim(queries.dim) / 2;
    const int shift = __ffs(pairs / units_) - 1;
    visit(queries.element, [&]<class T>(T) {
      const auto* values = reinterpret_cast<const typename Traits<T>::Scalar*>(queries.row(query_));
#pragma unroll 4
      for (int p = threadIdx.x - first; p < pairs; p += blockDim.x - first) {
        room_.query[(p & ((1 << shift) - 1)) * units_ + (p >> shift)] = {
            Traits<T>::scalar(values[2 * p]), Traits<T>::scalar(values[2 * p + 1])};
      }
    });
  }

  /// Finds the farthest of the nearest `depth` codes. The first warp calls this.
  __device__ void find_last(const Hit* hits, int count) const {
    const int depth = finish_.depth;
    const bool in_integers = finish_.results.facts[query_].in_integers;
    const auto keys = cached_keys<8>(count, [&](int i) { return hits[i].key; });
    const std::uint32_t last_key = count < depth ? ~0U : warp_kth(keys, depth, depth);
    std::uint64_t last_name = ~0ULL;
    if (count > depth && warp_count(keys, last_key) > depth) {
      const int wanted = depth - (last_key == 0 ? 0 : warp_count(keys, last_key - 1));
      const auto names = cached_keys<1>(count, [&](int i) {
        return hits[i].key == last_key ? static_cast<std::uint64_t>(hits[i].id) : ~std::uint64_t{0};
      });
      last_name = warp_threshold<std::uint64_t>(names, wanted, wanted);
    }
    std::uint32_t first_key = ~0U;
    keys([&](std::uint32_t key) { first_key = min(first_key, key); });
    first_key = lanes_min(first_key);
    if (lane_id() == 0) progress_ = {first_key, last_key, last_name, 0, 0, false, in_integers};
  }

  /// Writes the results, or returns false if the query is left in doubt.
  __device__ __forceinline__ bool finish(const Hit* hits, int count, Held<Team>& held,
                                         Crew crew = {}) const {
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
      const Hit hit = hits[i];
      if (hit.key > progress_.last_key) continue;
      if (hit.key == progress_.last_key && static_cast<std::uint64_t>(hit.id) > progress_.last_name)
        continue;
      room_.hits[atomicAdd(&progress_.codes, 1)] = hit;
    }
    __syncthreads();
    find_rows();
    rank_rows(0, held);
    if (finish_.resolves_doubts && progress_.last_key != ~0U) {
      if (warp_id() == 0) judge(held.hits[finish_.results.k - 1]);
      __syncthreads();
      if (progress_.is_in_doubt) {
        if constexpr (Sweeps) resolve_doubt(estimator_, finish_, progress_, query_, held, crew);
        return Sweeps;
      }
    }
    if (crew.rank == 0) write(held);
    return true;
  }

 private:
  __device__ void write(const Held<Team>& held) const {
    if (warp_id() == 0) write_held(&held, query_, 1, finish_.results, warp_size);
  }

  /// Ranks the rows of the query's likeliest lists too, a part at a time. Few queries need this,
  /// and inlined it would take registers from all.
  __device__ __noinline__ static void resolve_doubt(const Estimator& estimator,
                                                    const Finish& finish, FinishProgress& progress,
                                                    int query, Held<Team>& held, Crew crew) {
    const Finisher finisher(estimator, finish, progress, query);
    const int k = finish.results.k;
    Doubt doubt{finisher.likeliest_list(-1)};
    doubt.next_list = finisher.likeliest_list(doubt.list);
#pragma unroll 1
    for (bool start = true; doubt.list >= 0; start = false) {
      finisher.add_rows(doubt, held, start, crew);
      finisher.rank_rows(k, held);
    }
    if (crew.size > 1) {
      if (!crew.pool(finish.crews, held.hits, k, finisher.room_.hits)) return;
      if (threadIdx.x == 0) progress.rows = crew.size * k;
      finisher.rank_rows(crew.size * k, held);
    }
    finisher.write(held);
  }

  /// Turns the addresses of the codes into the ids and the places of their distinct rows.
  __device__ void find_rows() const {
    const Lists& originals = finish_.originals;
    const int codes = progress_.codes;
    if (warp_id() == blockDim.x / warp_size - 1 && originals.frame.metric == Metric::cosine)
      sum_squares();
    // A row stays in its thread's registers until all threads have looked for its earlier copy.
    for (int first = 0; first < codes; first += blockDim.x) {
      const int i = first + threadIdx.x;
      const std::byte* row = nullptr;
      Hit hit{};
      if (i < codes) {
        hit = room_.hits[i];
        const std::int64_t address = hit.id;
        hit.id = estimator_.lists.table[list_in(address)].ids[place_in(address)];
        const std::int64_t home = home_of(estimator_.lists, address);
        hit.query = list_in(home);
        room_.homes[i] = home < 0 ? ~std::uint64_t{0} : probe_key(hit.key, list_in(home));
        if (home >= 0)
          row = originals.table[list_in(home)].rows + place_in(home) * originals.stride();
        room_.rows[i] = row;
        // A few queries wait for memory more than they fill it.
        for (int at = 0; Sweeps && row != nullptr && at < originals.stride(); at += line_bytes)
          prefetch_line(row + at);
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
        room_.hits[at] = hit;
      }
      __syncthreads();
    }
  }

  /// Sums in the order of `sums_of`, so that a vector's cosine with itself is exactly 1.
  __device__ void sum_squares() const {
    const int unit_pairs = padded_dim(finish_.queries.dim) / 2 / units_;
    double sum = 0;
    for (int unit = part_of_row(); unit < units_; unit += lanes_per_row) {
      for (int p = 0; p < unit_pairs; ++p) {
        const double2 pair = room_.query[p * units_ + unit];
        sum = fma(pair.y, pair.y, fma(pair.x, pair.x, sum));
      }
    }
    sum = lanes_sum<lanes_per_row>(sum);
    if (lane_id() == 0) progress_.squares = sum;
  }

  template <class T, bool Differences>
  __device__ void key_rows(int first, int rows) const {
#pragma unroll 1
    for (int i = first + threadIdx.x / lanes_per_row; i - lane_id() / lanes_per_row < rows;
         i += blockDim.x / lanes_per_row) {
      const DirectSums sums = sums_of<T, Differences>(i < rows ? room_.rows[i] : nullptr, units_);
      if (i < rows && part_of_row() == 0) {
        room_.hits[i].key = finish_.results.ranking.key(
            {.squares = progress_.squares, .in_integers = progress_.in_integers}, sums);
      }
    }
  }

  /// Computes the keys of the rows from `first` on. The first warp then sorts the best k of all the
  /// rows into `held`.
  __device__ __forceinline__ void rank_rows(int first, Held<Team>& held) const {
    __syncthreads();
    const int rows = progress_.rows;
    visit(finish_.originals.decoded_element(), [&]<class T>(T) {
      finish_.originals.frame.metric == Metric::l2 ? key_rows<T, true>(first, rows)
                                                   : key_rows<T, false>(first, rows);
    });
    __syncthreads();
    if (warp_id() != 0) return;
    const int k = finish_.results.k;
    typename Team::Shared none;
    hold_best(held, none, room_.hits, rows, k);
  }

  /// Returns the list of the lowest estimate whose row is not in the list `other`, or -1.
  __device__ int likeliest_list(int other) const {
    std::uint64_t best = ~std::uint64_t{0};
    for (int i = 0; i < progress_.codes; ++i) {
      if (list_of(room_.homes[i]) != other) best = min(best, room_.homes[i]);
    }
    return list_of(best);
  }

  /// Follows the best k hits so far with the next rows of the lists in doubt. At the `start`, it
  /// drops the hits in those lists, which will be found again. The crew's first block keeps the
  /// other hits.
  __device__ void add_rows(Doubt& doubt, const Held<Team>& held, bool start, Crew crew) const {
    const int k = finish_.results.k;
    const List& list = finish_.originals.table[doubt.list];
    const int first = crew.start_of(crew.rank, list.size) + doubt.taken;
    const int part_end = crew.start_of(crew.rank + 1, list.size);
    const int end = min(first + finish_rows(finish_.depth, Sweeps) - k, part_end);
    __syncthreads();
    if (threadIdx.x < k) {
      const Hit hit = held.hits[threadIdx.x];
      const bool is_found_again =
          crew.rank > 0 || hit.query == doubt.list || hit.query == doubt.next_list;
      room_.hits[threadIdx.x] = start && is_found_again ? placeholder(0) : hit;
    }
    if (threadIdx.x == 0) progress_.rows = k;
    __syncthreads();
    for (int entry = first + threadIdx.x; entry < end; entry += blockDim.x) {
      const int place = list.place_of(entry);
      if (place < 0) continue;
      if (estimator_.conditions.exist() && !estimator_.conditions.admit(query_, list.ids[place]))
        continue;
      const int at = atomicAdd(&progress_.rows, 1);
      room_.rows[at] = list.rows + place * finish_.originals.stride();
      room_.hits[at].id = list.ids[place];
    }
    doubt.taken += end - first;
    if (end == part_end) doubt = {doubt.next_list};
  }

  /// Notes whether the query is in doubt. The first warp calls this.
  __device__ void judge(const Hit& kth) const {
    const Frame& frame = finish_.originals.frame;
    const QueryFacts facts = finish_.results.facts[query_];
    Ranking ranking = finish_.results.ranking;
    ranking.form = OutputForm::distances;
    RerankedQuery query{from_ordered_bits(progress_.first_key),
                        from_ordered_bits(progress_.last_key),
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
    progress_.is_in_doubt = true;
    if (finish_.doubts != nullptr) atomicAdd(finish_.doubts, 1);
  }

  const Estimator& estimator_;
  const Finish& finish_;
  FinishProgress& progress_;
  FinishRoom room_;
  int query_;
  int units_;
};

}  // namespace halfnn::kernels::gpu
