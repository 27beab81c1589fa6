// One launcher per operation. Each only enqueues work on `stream`; pointers are device memory.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <variant>

#include "cuda/plan/plan.hpp"
#include "cuda/scan/small_work.hpp"
#include "kernels/id_set.hpp"
#include "kernels/ranking.hpp"
#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// A stream on which, if it `overlaps`, a kernel's blocks take their places while the last kernel
/// ends, and wait there. That hides some microseconds for each launch.
struct Chain {
  cudaStream_t stream;
  bool overlaps = false;
};

// ---- rows.cu

/// The architecture, such as 90, for which the code that the current device runs was written. 0 if
/// this library holds none that it can run.
int kernel_architecture();

void pad_rows(const std::byte* dense, Rows to, cudaStream_t stream);

/// As Backend::append. Sorts `labels`; `order` is scratch for one value per row, `starts`
/// receives each list's first place among them, and `memory` lends the sort its own.
void append_rows(Rows rows, std::int32_t* labels, RowIds ids, Lists lists, std::int32_t* order,
                 std::int32_t* starts, cudaMemPool_t memory, cudaStream_t stream);

// ---- lists.cu: as the Backend calls of the same names. `longest` is the most that one list holds.

void move_rows(const Move* moves, int count, int longest, std::int64_t stride, cudaStream_t stream);
void write_tombstones(const TombstoneRun* runs, int count, int longest, cudaStream_t stream);

void compute_terms(Lists lists, cudaStream_t stream);

/// `counts` starts as zeros, and `allowed_places` may be null.
void filter_rows(Lists lists, IdSet allowed, std::int32_t* const* allowed_places,
                 std::int32_t* counts, cudaStream_t stream);

// ---- dense.cu: a caller's rows in device memory

/// Lowers `*first` to the number of each row that DeviceMemory::first_misfit would report.
void find_misfit(Matrix rows, Element element, bool exactly, unsigned long long* first,
                 cudaStream_t stream);

/// Pads and converts the rows with these `numbers` or, if it is null, the first.
void convert_rows(Matrix from, const std::int64_t* numbers, Rows to, cudaStream_t stream);

void gather_bytes(const std::byte* const* from, std::int64_t count, std::int64_t bytes,
                  std::byte* to, cudaStream_t stream);

// ---- distinct.cu

/// Scratch for a hash table of rows.
struct RowSet {
  std::int64_t slots = 0;  ///< More than the rows.
  unsigned long long* hashes = nullptr;
  unsigned* firsts = nullptr;
  int* marks = nullptr;  ///< One per row.
  std::byte* spare = nullptr;
  int* count = nullptr;

  static std::int64_t spare_for(std::int64_t rows);
};

/// `numbers` has a value for each row. Moves those of the first of each set of equal rows to the
/// front, in order, and sets `*set.count`.
void keep_distinct(Rows rows, std::int64_t* numbers, RowSet set, cudaStream_t stream);

// ---- queries.cu

/// The queries that probe one list. A sector each, so that atomics on different lists overlap.
struct alignas(32) Tally {
  int near;
  int far;
};

/// What kernels tell the host, in its own memory. Each is set to 1 or left alone.
struct Signals {
  int not_finite;  ///< A query holds NaN or infinity.
  int misfit;      ///< The lists' element type cannot hold a query.
  int overflowed;  ///< A query has more survivors than fit.
};

/// Of `lists`, only the element type and the frame are used.
void compute_facts(Rows queries, Lists lists, QueryFacts* facts, Signals* signals,
                   cudaStream_t stream);

/// Lets the scorer start on a batch's first queries while the rest cross the bus. A run's mark is
/// set to the batch's number once its queries and their facts are in place.
struct Arrivals {
  static constexpr int run = 32;
  static constexpr std::int64_t most_bytes = most_batch / run * sizeof(std::uint64_t);

  std::uint64_t* marks = nullptr;
  std::uint64_t batch = 0;
};

/// `compute_facts` for a search, which first fetches them from `source` unless that is null, and
/// clears the `tallies` of the lists, if there are any. `source` is padded and aligned.
void admit_queries(const std::byte* source, Rows queries, Lists lists, QueryFacts* facts,
                   Signals* signals, Tally* tallies, Arrivals arrivals, cudaStream_t stream);

/// Converts queries to the type of `operands`: bytes as they are, or halves in the frame.
void make_operands(Rows queries, const QueryFacts* facts, Frame frame, Rows operands, Chain chain);

// ---- encode.cu

/// Writes queries in the frame as floats.
void frame_queries(Rows queries, Frame frame, Rows framed, cudaStream_t stream);

/// Writes the 8-bit codes of rows or, given `facts` to fill for the codes, of queries.
void quantize(Rows vectors, Quantizer quantizer, Rows codes, QueryFacts* facts,
              cudaStream_t stream);

/// Writes PQ codes. `residuals` is scratch for a padded row of floats for each row.
void encode_rows(Rows rows, const std::int32_t* labels, const Lists& lists, float* residuals,
                 Rows codes, cudaStream_t stream);

// ---- score.cu

/// Writes `table.pitch()` scores per query, as `ordered_bits`; padding scores as all ones. With
/// `arrivals`, which need Hopper, it starts before `admit_queries` has ended.
void score_centroids(Rows queries, const QueryFacts* facts, CentroidTable table,
                     std::uint32_t* scores, int multiprocessors, cudaStream_t stream,
                     Arrivals arrivals = {});

/// Lowers the keys of `count` rows to their lowest `probe_key`. They are those that `numbers` names
/// or, if it is null, the first.
void nearest_centroids(Rows rows, const QueryFacts* facts, const int* numbers, std::int64_t count,
                       CentroidTable table, std::uint64_t* keys, int multiprocessors,
                       cudaStream_t stream);

// ---- pick.cu

/// A (query, list) pair: the list, and the pair's place among that list's near or far pairs.
struct alignas(8) Probe {
  int list;
  int place;
};

struct Probes {
  Probe* pairs = nullptr;    ///< `per_query` for each query, near ones first. Null: all lists.
  Tally* tallies = nullptr;  ///< One per list, zero before picking.
  int per_query = 0;
  int near = 0;
};

void pick_lists(const std::uint32_t* scores, int queries, CentroidTable table, Probes probes,
                Chain chain);

/// In place of `pick_lists`, for lists that are known.
void tally_lists(const std::int32_t* chosen, int queries, Probes probes, cudaStream_t stream);

/// Writes the lists of pairs, or of the results of a search of centroids.
void take_lists(const Probe* pairs, std::int64_t count, std::int32_t* lists, cudaStream_t stream);
void take_lists(const std::int64_t* places, std::int64_t count, std::int32_t* lists,
                cudaStream_t stream);

/// As Backend::rank_lists.
void rank_lists(const std::uint32_t* scores, int queries, CentroidTable table, std::int32_t* lists,
                int per_query, cudaStream_t stream);

// ---- group.cu

/// One list's part of a pass.
struct Share {
  int first_item;
  int first_pair;
  int queries;
};

/// A work item: some tiles of a list, perhaps none, against some of its pairs.
struct alignas(16) Slice {
  int list;
  int first_tile;
  int first_pair;
  std::uint16_t tiles;
  std::uint16_t queries;
};

struct Pass {
  PassShape shape;
  Share* shares = nullptr;  ///< One per list, and a last whose `first_item` is the total.
  Slice* slices = nullptr;
  int* item_count = nullptr;    ///< Of slices.
  int* ticket = nullptr;        ///< The next item to claim.
  int* pair_queries = nullptr;  ///< The pairs' queries, list by list. Null: every query, in order.
};

/// For each query, the lowest cost seen in each of `per_query` disjoint groups of rows. All ones
/// before the bound pass.
struct Groups {
  std::uint32_t* costs = nullptr;
  int per_query = 0;
};

/// Groups the pairs by list, near ones first, and cuts both passes into work items. The bound pass
/// takes the near pairs and the scan takes all. Also empties the groups.
void group_pairs(Probes probes, int queries, Lists lists, Pass bound, Pass scan, Groups groups,
                 Chain chain);

// ---- scan_bytes.cu, scan_halves.cu, scan_codes.cu, scan_hopper.cu, bound.cu and rescore.cu

/// A row found for a query.
struct alignas(16) Hit {
  std::uint32_t query;
  std::uint32_t key;
  std::int64_t id;
};

/// What a scan that only filters leaves in a hit's place.
struct alignas(16) Candidate {
  float best;
  float worst;
  int list;
  int row;
};

struct alignas(8) Bound {
  std::uint32_t least;  ///< The bits of the lowest score that can be among the k nearest.
  std::int32_t norm;    ///< The query's squared length, for exact scores.
};

struct Survivors {
  Bound* bounds = nullptr;
  int* counts = nullptr;  ///< May pass `capacity`, which marks the query for a retry.
  Hit* hits = nullptr;    ///< `capacity` per query.
  int capacity = 0;
};

/// The queries of a batch, and how they are compared with rows.
struct Comparison {
  Rows queries;
  Rows operands;
  const QueryFacts* facts = nullptr;
  Lists lists;
  Ranking ranking;
  Margins margins;

  static Comparison of(const SearchTask& task, Rows queries, Rows operands,
                       const QueryFacts* facts) {
    constexpr double half_rounding = 0x1p-11;
    const Lists& lists = task.lists;
    return {queries,
            operands,
            facts,
            lists,
            task.ranking(),
            is_integral(operands.element)
                ? Margins::for_integers(lists.frame)
                : Margins::for_floats(lists.frame, lists.dim, half_rounding, lists.book.rounding)};
  }

  /// What results call the row at a place of the list that has these `ids` and this `index`.
  HALFNN_ANYWHERE std::int64_t id_of(const std::int64_t* ids, int index, int place) const {
    return ranking.by_address ? address_of(index, place) : ids[place];
  }

  /// Whether scores are exact, so that the scan leaves hits and not candidates.
  constexpr bool exact() const {
    return is_integral(operands.element) && lists.ranks_in_integers();
  }
};

/// The bound pass fills groups and the main pass survivors. A small batch has one pass.
using ScanTarget = std::variant<Groups, Survivors, SmallWork>;

using ListScan = void(const Comparison& comparison, Pass pass, const ScanTarget& target,
                      int multiprocessors, Chain chain);

ListScan scan_bytes;
ListScan scan_halves;

/// Not for a small batch. The pass's `queries_per_item` tells whether to stage the whole codebook.
ListScan scan_codes;

/// Not for a small batch or PQ codes. The pass has `hopper_queries` for each item.
ListScan scan_on_hopper;

inline ListScan* scan_for(const Comparison& comparison) {
  if (comparison.lists.book) return scan_codes;
  return is_integral(comparison.operands.element) ? scan_bytes : scan_halves;
}

/// Sets each query's bound from its k-th best group, and its survivor count to zero. A stray query
/// is marked as overflowed.
void set_bounds(const Comparison& comparison, Groups groups, int k, Survivors survivors,
                Chain chain);

/// Takes tighter bounds from the survivors so far. If the scan `restarts`, those are dropped, and
/// only the queries that overflowed are given new bounds.
void tighten_bounds(const Comparison& comparison, int k, Survivors survivors, bool restarts,
                    Chain chain);

/// Drops the candidates that k others surely beat, and turns the rest into hits.
void rescore(const Comparison& comparison, int k, Survivors survivors, Chain chain);

/// Makes a hit, or for -1 a placeholder, of each of `survivors.capacity` addresses for each query.
void compute_hits(const Comparison& comparison, const std::int64_t* addresses, Survivors survivors,
                  cudaStream_t stream);

// ---- select.cu

struct Results {
  std::int64_t* ids = nullptr;
  float* distances = nullptr;
  int k = 0;
  Ranking ranking{};
  const QueryFacts* facts = nullptr;
};

/// Writes the results of the queries whose survivors fit, and sets `*overflowed` if any did not.
/// k is at most `most_block_k`. If they are still `candidates`, it first rescores them.
void select_best(const Comparison& comparison, Survivors survivors, bool candidates,
                 Results results, int* overflowed, Chain chain);

// ---- small_pick.cu, small_codes.cu and small_select.cu

/// Raises the next kernel's limit of shared memory, on the current device.
void prepare_small_pick();

/// Reads the queries from `dense`, fills the comparison's queries, operands and `facts`,
/// allowed_places the lists and leaves the scan its items. `scores` holds `table.pitch()` values
/// per query.
void small_pick(const std::byte* dense, const Comparison& comparison, QueryFacts* facts,
                CentroidTable table, std::uint32_t* scores, Pass pass, SmallWork work,
                Signals* signals, cudaStream_t stream);

/// The scan of PQ codes, by look-up tables.
void small_codes(const Comparison& comparison, SmallWork work, cudaStream_t stream);

/// Writes the results, or else signals an overflow. Leaves the counters of `work` at zero.
void small_select(const Comparison& comparison, SmallWork work, Results results, Signals* signals,
                  Chain chain);

// ---- buffer.cu

/// Hits of many queries in one array, for device-wide sorts. Its queries are called members, and
/// `Hit::query` is a member's number.
struct SortBuffer {
  Hit* hits = nullptr;
  std::int64_t capacity = 0;
  unsigned long long* size = nullptr;  ///< May pass `capacity`; hits past that are dropped.
  Hit* spare = nullptr;                ///< `spare_for(capacity)` hits, for sorting.
  const int* queries = nullptr;        ///< Each member's query. Null: its own number.
  int members = 0;

  static constexpr std::int64_t spare_for(std::int64_t capacity) {
    return capacity + capacity / 16 + 1024;
  }
};

/// Appends the survivors of each query whose survivors fit.
void collect_survivors(Survivors survivors, SortBuffer buffer, cudaStream_t stream);

/// Starts each member with k placeholders: at its bound if scores were exact, or else at none.
void seed_buffer(const Comparison& comparison, const Bound* bounds, int k, SortBuffer buffer,
                 cudaStream_t stream);

/// Appends the rows at [first, last) of each member's lists that beat the member's k-th hit, by
/// direct computation. The buffer starts with k hits per member.
void collect_rows(const Comparison& comparison, Probes probes, int first, int last, int k,
                  SortBuffer buffer, cudaStream_t stream);

/// Sorts the first `size` hits and leaves each member's best k, padded, at the start of the buffer.
void keep_best(std::int64_t size, int k, SortBuffer buffer, cudaStream_t stream);

/// Writes the results of a settled buffer.
void write_sorted(SortBuffer buffer, Results results, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
