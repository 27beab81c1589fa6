// The lists that the queries of a batch probe, and the kernels that find them.
//
// Like every launcher, these only enqueue work, and their pointers are to device memory.
#pragma once

#include <cstdint>

#include "cuda/runtime/chain.hpp"
#include "cuda/runtime/signals.hpp"
#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// Counts the queries that probe one list. Each tally has a cache sector to itself, so that atomics
/// on different lists overlap.
struct alignas(32) Tally {
  int near;
  int far;
};

/// A (query, list) pair. It holds the list, and the pair's place among that list's near ones or the
/// complement of its place among the far ones.
struct alignas(8) Probe {
  int list;
  int place;
};

struct Probes {
  /// Each query has `per_query` pairs, of which at least `near` are near. The near lists are those
  /// that the bound pass samples. If this is null, every query probes every list.
  Probe* pairs = nullptr;
  Tally* tallies = nullptr;  ///< Each list has one tally, which must be zero before picking.
  int per_query = 0;
  int near = 0;

#ifdef __CUDACC__
  /// Counts a pair in its list's tally.
  __device__ Probe enter(int list, bool is_near) const {
    const int place = atomicAdd(is_near ? &tallies[list].near : &tallies[list].far, 1);
    return {list, is_near ? place : ~place};
  }
#endif
};

/// The lists that probes name. If they are `paired`, each runs on into the second list of its
/// centroid, which starts a new tile.
struct ProbedLists {
  const List* table = nullptr;
  int count = 0;
  bool paired = false;

  HALFNN_ANYWHERE int tiles_in(int list) const {
    return ceil_div(table[list].size, tile_rows) +
           (paired ? ceil_div(table[count + list].size, tile_rows) : 0);
  }
};

/// Computes each query's QueryFacts. Of `lists`, it uses only the encoding and the frame.
void compute_facts(Rows queries, Lists lists, QueryFacts* facts, Signals* signals,
                   cudaStream_t stream);

/// Does `compute_facts` for a search. It first fetches the queries from `source`, which is padded
/// and aligned, unless that is null. It also clears the `tallies` of the lists, if there are any.
void admit_queries(const std::byte* source, Rows queries, Lists lists, QueryFacts* facts,
                   Signals* signals, Tally* tallies, Arrivals arrivals, cudaStream_t stream);

/// Converts queries to the type of `operands`, which is bytes as they are or halves in the frame.
void make_operands(Rows queries, const QueryFacts* facts, Frame frame, Rows operands, Chain chain);

/// Writes `table.pitch()` scores for each query as `ordered_bits`, with all ones for the padding.
/// Given `arrivals`, the kernel starts before `admit_queries` has ended, which needs dependent
/// launch.
void score_centroids(Rows queries, const QueryFacts* facts, CentroidTable table,
                     std::uint32_t* scores, int multiprocessors, cudaStream_t stream,
                     Arrivals arrivals = {});

/// Lowers each row's entry of `keys` to the `probe_key` of its nearest centroid. It takes the
/// `count` rows that `numbers` names or, if that is null, the first `count` rows.
void nearest_centroids(Rows rows, const QueryFacts* facts, const int* numbers, std::int64_t count,
                       CentroidTable table, std::uint64_t* keys, int multiprocessors,
                       cudaStream_t stream);

/// Fills `probes` with the lists that have each query's lowest scores.
void pick_lists(const std::uint32_t* scores, int queries, CentroidTable table, Probes probes,
                Chain chain);

/// Fills `probes` with lists that are known already. Null stands for all the lists.
void tally_lists(const std::int32_t* chosen, int queries, Probes probes, cudaStream_t stream);

/// Writes the list of each pair.
void take_lists(const Probe* pairs, std::int64_t count, std::int32_t* lists, cudaStream_t stream);

/// Does what Searcher::rank_lists does, given the scores.
void rank_lists(const std::uint32_t* scores, int queries, CentroidTable table, std::int32_t* lists,
                int per_query, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
