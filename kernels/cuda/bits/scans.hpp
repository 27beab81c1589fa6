// Launches the scans of lists of bits, and the selections that follow them.
//
// A large batch is scanned list by list, in a bound pass and a main pass, as rows are. A few queries
// share few lists, so each sweeps its own lists once and keeps every key. That cannot overflow, and
// so it also serves the queries that have overflowed a batch.
#pragma once

#include "cuda/bits/queries.hpp"
#include "cuda/device/hit.hpp"
#include "cuda/probe/group.hpp"

namespace halfnn::kernels::gpu {

/// The bound pass gives `set_bounds` the negated estimates as its scores.
void scan_bits(const Estimator& estimator, const Pass& pass, bool by_planes, Groups groups,
               int multiprocessors, Chain chain);
void scan_bits(const Estimator& estimator, const Pass& pass, bool by_planes, Survivors survivors,
               int multiprocessors, Chain chain);

/// The keys of all the entries that some queries probe. Those queries are called its members.
struct Sweep {
  const int* queries = nullptr;  ///< Each member's query. Null means the member's own number.
  int members = 0;
  /// Each query's lists, or null if it probes them all.
  const std::int32_t* lists = nullptr;
  int probes = 0;
  int* first_tiles = nullptr;  ///< What `number_tiles` writes, for each member.
  std::uint32_t* keys = nullptr;
  std::int64_t tiles_each = 0;  ///< The tiles of keys that each member has room for.

  HALFNN_ANYWHERE int query_of(int member) const { return queries == nullptr ? member : queries[member]; }
  HALFNN_ANYWHERE const std::int32_t* lists_of(int query) const {
    return lists == nullptr ? nullptr : lists + std::int64_t{query} * probes;
  }
  HALFNN_ANYWHERE int* first_tiles_of(int member) const {
    return first_tiles + std::int64_t{member} * (probes + 1);
  }
};

/// Fills `first_tiles`, where choosing the lists has not.
void number_sweep(const Sweep& sweep, const ProbedLists& probed, Chain chain);

/// Fills the keys, with about `warps` warps for each member.
void sweep_bits(const Estimator& estimator, const Sweep& sweep, int warps, Chain chain);

/// Makes each member's survivors a superset of its k nearest entries. Their capacity must be at
/// least k. If it is exactly k, they are padded with placeholders.
void sift(const Estimator& estimator, const Sweep& sweep, int k, Survivors survivors, Chain chain);

/// The last step of `BitCoder::search_and_rerank`.
struct Finish {
  Lists originals;
  Rows queries;
  int depth = 0;
  Survivors survivors;  ///< The hits are named by their addresses.
  Results results;
  Signals* signals = nullptr;
  /// Unless it is null, this has a byte for each query, which is set if the query is in doubt.
  std::uint8_t* doubts = nullptr;
};

/// Reranks each query's nearest `depth` survivors, and writes its results or signals an overflow.
void finish_batch(const Estimator& estimator, const Finish& finish, Chain chain);

/// Does the same for the members of a sweep, which it first sifts.
void finish_sweep(const Estimator& estimator, const Sweep& sweep, const Finish& finish, Chain chain);

}  // namespace halfnn::kernels::gpu
