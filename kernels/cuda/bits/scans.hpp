// Launches the scans of lists of bits, and the selections that follow them.
//
// A large batch is scanned list by list, in a bound pass and a main pass, as rows are. A few
// queries share few lists, so each sweeps its own lists once and keeps every key. That cannot
// overflow, and so it also serves the few queries that a batch cannot finish.
#pragma once

#include <algorithm>

#include "cuda/bits/queries.hpp"
#include "cuda/device/hit.hpp"
#include "cuda/probe/group.hpp"

namespace halfnn::kernels::gpu {

/// Up to 64 consecutive entries of a list.
struct CodeTile {
  const std::byte* rows;
  const float* biases;
  int list;   ///< The list's index in the table.
  int first;  ///< The number of the first entry.
  int entries : 8;
  int is_plain : 8;
  int octets : 16;  ///< In a work item, this is the number of its octets of visitors.
  int first_visitor;

  HALFNN_ANYWHERE static CodeTile of(const List& list, int index, int tile) {
    const int first = tile * tile_rows;
    const int entries = list.size - first < tile_rows ? list.size - first : tile_rows;
    return {list.rows, list.extents, index, first, entries, list.is_plain() ? 1 : 0, 0, 0};
  }
};

/// A work item is a tile with some of its list's visitors. One warp takes it.
struct alignas(16) CodeItem : CodeTile {};

/// A query that probes a list, as a scan needs it.
struct alignas(16) Visitor {
  Scaling scaling;
  float offset;
  /// The highest estimate without the offset that a pass wants. It is NaN for a spare place.
  float limit;
};

/// The work of a large batch. The visitors lie list by list, the near ones first, and each list's
/// are padded to whole octets.
struct Visits {
  /// After `group_visitors`, each pair's `place` is the number of its visitor.
  Probes probes;
  int queries = 0;
  int* first_visitors = nullptr;  ///< Each list has one.
  Visitor* visitors = nullptr;
  int* roundings = nullptr;  ///< Each visitor's number in BitQueries.
  Groups groups;
  CodeItem* bound_items = nullptr;
  CodeItem* main_items = nullptr;
  ItemShape bound_shape;
  ItemShape main_shape;

  // The tallies that follow those of the lists count the visitors, the items and the deferred.
  HALFNN_ANYWHERE int* visitor_count(int lists) const { return &probes.tallies[lists].near; }
  HALFNN_ANYWHERE int* deferred_count(int lists) const { return &probes.tallies[lists + 3].near; }
  HALFNN_ANYWHERE int* item_count(int lists, bool bounds) const {
    return &probes.tallies[lists + (bounds ? 1 : 2)].near;
  }
};

/// Lays out the visitors of the pairs, cuts both passes into work items and empties the groups.
void group_visitors(const Estimator& estimator, const Visits& visits, Chain chain);

/// Fills the groups from a sample of the near lists.
void bound_bits(const Estimator& estimator, const Visits& visits, Chain chain);

/// Limits each query's visitors by its k-th best group, and sets its count of survivors to zero.
void limit_visitors(const Visits& visits, int k, Survivors survivors, Chain chain);

void scan_bits(const Estimator& estimator, const Visits& visits, Survivors survivors, Chain chain);

/// Drops the survivors that do not meet their query's conditions, after passes that had none and a
/// bound for `bounded_by` entries. A query that may lack some of its k nearest matches is marked as
/// overflowed.
void keep_matching_survivors(const Estimator& estimator, int queries, int k, int bounded_by,
                             Survivors survivors, Chain chain);

/// The keys of all the entries that some queries probe. Those queries are called its members.
struct Sweep {
  const int* queries = nullptr;  ///< Each member's query. Null means the member's own number.
  int members = 0;
  /// Unless it is null, an earlier kernel has counted the members here, and `members` is a limit.
  const int* counted = nullptr;
  /// Each query's lists, or null if it probes them all.
  const std::int32_t* lists = nullptr;
  int probes = 0;
  int* first_tiles = nullptr;  ///< What `number_tiles` writes, for each member.
  std::uint32_t* keys = nullptr;
  std::int64_t tiles_each = 0;  ///< The tiles of keys that each member has room for.

  HALFNN_ANYWHERE bool has(int member) const {
    return member < members && (counted == nullptr || member < *counted);
  }
  HALFNN_ANYWHERE int query_of(int member) const {
    return queries == nullptr ? member : queries[member];
  }
  HALFNN_ANYWHERE int list_of(int query, int probe) const {
    return lists == nullptr ? probe : lists[std::int64_t{query} * probes + probe];
  }
  HALFNN_ANYWHERE int* first_tiles_of(int member) const {
    return first_tiles + std::int64_t{member} * (probes + 1);
  }
};

/// Fills `first_tiles`, where choosing the lists has not.
void number_sweep(const Sweep& sweep, const ProbedLists& probed, Chain chain);

/// Fills the keys, with `warps` warps for each list of each member.
void sweep_bits(const Estimator& estimator, const Sweep& sweep, int warps, Chain chain);

/// Makes each member's survivors a superset of its k nearest entries. Their capacity must be at
/// least k. If it is exactly k, they are padded with placeholders.
void sift(const Estimator& estimator, const Sweep& sweep, int k, Survivors survivors, Chain chain);

/// What the blocks that share a deferred query hand to each other.
struct Crews {
  static constexpr int most_size = 16;

  int* arrivals = nullptr;  ///< For each member, the number of its blocks that have ended.
  Hit* hits = nullptr;      ///< Each block has room for k.

  /// Returns the number of blocks that finish at most this many deferred queries.
  static constexpr int blocks_for(int members) {
    constexpr int running_together = 96;
    return std::max(members, std::min(most_size * members, running_together));
  }
};

/// The last step of `BitCoder::search_and_rerank`.
struct Finish {
  Lists originals;
  Rows queries;
  int depth = 0;
  Survivors survivors;  ///< The hits are named by their addresses.
  Results results;
  bool resolves_doubts = false;
  int* doubts = nullptr;  ///< Unless it is null, a sweep counts its queries in doubt here.
  Crews crews;
};

/// The queries that a batch leaves to a sweep, because they overflowed or are in doubt. One that
/// overflowed is left with the negated capacity as its count of survivors.
struct Deferred {
  int* count = nullptr;
  int* queries = nullptr;
  /// Any more than this many are left with too high a count of survivors, and signal an overflow.
  int room = 0;
  Signals* signals = nullptr;
};

/// Reranks each query's nearest `depth` survivors, and writes its results or defers it.
void finish_batch(const Estimator& estimator, const Finish& finish, const Deferred& deferred,
                  int threads, Chain chain);

/// Does the same for the members of a sweep, which it first sifts.
void finish_sweep(const Estimator& estimator, const Sweep& sweep, const Finish& finish,
                  Chain chain);

}  // namespace halfnn::kernels::gpu
