// One launcher per operation. Each only enqueues work on `stream`; pointers are device memory.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/types.hpp"
#include "plan.hpp"

namespace halfnn::kernels::gpu {

// ---- rows.cu

/// Whether this library holds code that the current device can run.
bool kernels_run_here();

void pad_rows(const std::byte* dense, Rows to, cudaStream_t stream);

/// Adds each row to `sums[label * dim ...]`. Integer sums do not depend on the order of atomics.
void sum_by_label(Rows rows, const std::int32_t* labels, std::int64_t* sums, cudaStream_t stream);

/// As Backend::append. Sorts `labels`; `order` is scratch for one value per row and `starts` for
/// one per list.
void append_rows(Rows rows, std::int32_t* labels, const std::int64_t* ids, Lists lists,
                 std::int32_t* order, std::int32_t* starts, cudaStream_t stream);

// ---- score.cu

/// Writes `table.pitch()` scores per query, as float bits; padding scores as all ones.
void score_centroids(Rows queries, CentroidTable table, std::uint32_t* scores, cudaStream_t stream);

/// `keys` is scratch for one value per row.
void label_rows(Rows rows, CentroidTable table, std::uint64_t* keys, std::int32_t* labels,
                cudaStream_t stream);

// ---- pick.cu

/// The queries that probe one list. A sector each, so that atomics on different lists overlap.
struct alignas(32) Tally {
  int near;
  int far;
};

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

struct Pass {
  PassShape shape;
  Share* shares = nullptr;      ///< One per list, and a last whose `first_item` is the total.
  int* ticket = nullptr;        ///< The next item to claim.
  int* pair_queries = nullptr;  ///< The pairs' queries, list by list. Null: every query, in order.
};

/// Groups the pairs by list, near ones first, and cuts both passes into work items. The bound pass
/// takes the near pairs and the scan takes all.
void group_pairs(Probes probes, int queries, Lists lists, Pass bound, Pass scan,
                 cudaStream_t stream);

// ---- scan.cu and bound.cu

/// A row found for a query. The distance is squared: an integer, or the bits of a float.
struct alignas(16) Hit {
  std::uint32_t query;
  std::uint32_t distance;
  std::int64_t id;
};

/// For each query, the lowest cost seen in each of `per_query` disjoint groups of rows. All ones
/// before the bound pass.
struct Groups {
  std::uint32_t* costs = nullptr;
  int per_query = 0;
};

struct alignas(8) Bound {
  /// Passes every row, but no absent one.
  static constexpr std::uint32_t none = ~0U - 1;

  std::uint32_t cost;  ///< Rows that cost more are not among the k nearest.
  std::int32_t norm;   ///< The query's squared length.
};

struct Survivors {
  Bound* bounds = nullptr;
  int* counts = nullptr;  ///< May pass `capacity`, which marks the query for a retry.
  Hit* hits = nullptr;    ///< `capacity` per query.
  int capacity = 0;
};

void scan_for_groups(Rows queries, Lists lists, Pass pass, Groups groups, int multiprocessors,
                     cudaStream_t stream);

/// Sets each query's bound to its k-th best group, and its survivor count to zero.
void set_bounds(Rows queries, Groups groups, int k, Survivors survivors, cudaStream_t stream);

void scan_for_survivors(Rows queries, Lists lists, Pass pass, Survivors survivors,
                        int multiprocessors, cudaStream_t stream);

// ---- select.cu

struct Results {
  std::int64_t* ids = nullptr;
  float* distances = nullptr;
  int k = 0;
  bool take_root = false;
  bool float_ranked = false;  ///< Hits hold float bits.
};

/// Writes the results of the queries whose survivors fit, and sets `*overflowed` if any did not.
/// k is at most `most_block_k`.
void select_best(Survivors survivors, int queries, Results results, int* overflowed,
                 cudaStream_t stream);

// ---- pool.cu

/// Hits of many queries in one array, for device-wide sorts. Its queries are called members, and
/// `Hit::query` is a member's number.
struct Pool {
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
void pool_survivors(Survivors survivors, Pool pool, cudaStream_t stream);

/// Starts each member with k placeholders at its bound, or with no bound if `bounds` is null.
void seed_pool(const Bound* bounds, int k, Pool pool, cudaStream_t stream);

/// Appends the rows at [first, last) of each member's lists that beat the member's k-th hit, by
/// direct differences. The pool starts with k hits per member.
void pool_rows(Rows queries, Probes probes, Lists lists, int first, int last, int k, Pool pool,
               cudaStream_t stream);

/// Sorts the first `size` hits and leaves each member's best k, padded, at the start of the pool.
void settle_pool(std::int64_t size, int k, Pool pool, cudaStream_t stream);

/// Writes the results of a settled pool.
void write_pool(Pool pool, Results results, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
