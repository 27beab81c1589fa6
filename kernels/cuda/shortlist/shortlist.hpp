// Picks lists from a large centroid table. Tensor cores multiply every centroid by the queries,
// rounded to half, and only the calls that rounding could change go to the scorer's arithmetic. The
// lists are therefore the scorer's. docs/precision.md derives the margins.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/probe/probes.hpp"
#include "cuda/runtime/carver.hpp"

namespace halfnn::kernels::gpu {

/// Queries as they arrive, in memory that kernels can read. They need no padding or alignment.
struct Arriving {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;
};

/// How a query became its halves, which are the framed query divided by `unit`.
struct alignas(16) Halving {
  float multiplier;  ///< The factor that brings the query into the frame.
  float unit;        ///< A power of two. It is 1 unless the query is too long for halves.
  float squares;     ///< The squared length of the rounded query.
  float error;       ///< The length of its difference from the framed query.
};

/// The products of some queries with all the centroids, and the scratch for choosing among them.
struct Shortlist {
  /// The lowest score is also kept for each group of this many centroids.
  static constexpr int group = 16;
  static constexpr std::int64_t most_spare = 16 << 20;

  Shortlist() = default;
  Shortlist(Carver& carver, std::int64_t queries, const CentroidTable& table)
      : halves{nullptr, Element::f16, queries, table.dim},
        pitch(table.pitch()),
        choosers(static_cast<int>(ceil_div(queries, ceil_div(queries, most_spare / pitch)))) {
    halves.data = carver.take<std::byte>(halves.bytes());
    halvings = carver.take<Halving>(queries);
    products = carver.take<float>(queries * pitch);
    minima = carver.take<std::uint32_t>(queries * (pitch / group));
    spare = carver.take<std::uint64_t>(std::int64_t{choosers} * pitch);
  }

  /// How many of the queries to shortlist at once, so that their scratch is about `bytes` at most.
  static std::int64_t queries_within(std::int64_t bytes, std::int64_t queries,
                                     const CentroidTable& table) {
    return std::clamp<std::int64_t>(bytes / (13 * table.pitch() + 2 * table.dim), 1, queries);
  }

  /// Returns the shortlist of the queries from `first` on.
  Shortlist from(std::int64_t first) const {
    Shortlist rest = *this;
    rest.halves = halves.slice(first, halves.count - first);
    rest.halvings += first;
    rest.products += first * pitch;
    rest.minima += first * (pitch / group);
    return rest;
  }

  Rows halves;
  int pitch = 0;
  int choosers = 0;  ///< The number of warps that choose, each of which has a row of `spare`.
  Halving* halvings = nullptr;
  float* products = nullptr;
  std::uint32_t* minima = nullptr;  ///< These are `ordered_bits`.
  std::uint64_t* spare = nullptr;
};

/// Where the lists that are chosen go.
struct Choice {
  std::int32_t* lists =
      nullptr;          ///< Receives `probes.per_query` for each query, about nearest first.
  Probes probes{};      ///< Is filled in, unless its `pairs` are null.
  ProbedLists sized{};  ///< The sizes that `thinning` and `first_tiles` need.
  /// Unless this is 0, a query's near lists have at least `fewest_near_tiles`, and at least one
  /// in this many of all its tiles.
  int thinning = 0;
  int fewest_near_tiles = 0;
  /// Unless it is null, this receives what `number_tiles` writes for each query.
  int* first_tiles = nullptr;

  /// Returns the choice for the queries from `first` on.
  Choice from(std::int64_t first) const {
    Choice rest = *this;
    rest.lists += first * probes.per_query;
    if (probes.pairs != nullptr) rest.probes.pairs += first * probes.per_query;
    if (first_tiles != nullptr) rest.first_tiles += first * (probes.per_query + 1);
    return rest;
  }
};

/// Fills the shortlist's halves and halvings. Unless `from` is `queries.data`, it pads the queries
/// into there too.
void halve_queries(Arriving from, Rows queries, Frame frame, const Shortlist& shortlist,
                   Chain chain);

/// Fills the products and the minima of the first `queries`.
void multiply_centroids(const Shortlist& shortlist, std::int64_t queries,
                        const CentroidTable& table, int multiprocessors, Chain chain);

void choose_lists(const Shortlist& shortlist, Rows queries, const CentroidTable& table,
                  const Choice& choice, Chain chain);

/// Takes all three steps, for as many queries at a time as the shortlist has room for.
inline void shortlist_lists(Arriving from, Rows queries, const CentroidTable& table,
                            const Shortlist& shortlist, const Choice& choice, int multiprocessors,
                            Chain chain) {
  const std::int64_t part = shortlist.halves.count;
  for (std::int64_t first = 0; first < queries.count; first += part) {
    const Rows some = queries.slice(first, std::min(part, queries.count - first));
    halve_queries({from.data + first * from.stride, from.stride}, some, table.frame, shortlist,
                  chain);
    multiply_centroids(shortlist, some.count, table, multiprocessors, chain);
    choose_lists(shortlist, some, table, choice.from(first), chain);
  }
}

}  // namespace halfnn::kernels::gpu
