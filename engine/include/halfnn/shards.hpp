// What it takes to split rows over several indexes and still answer as one index would.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "halfnn/export.hpp"
#include "halfnn/index.hpp"
#include "halfnn/options.hpp"
#include "halfnn/view.hpp"

namespace halfnn {

/// Borrows the results of a search with `as_keys`, which has k places for each query.
struct KeyedHits {
  std::int64_t* ids;
  float* keys;

  static KeyedHits of(Neighbors& found) { return {found.ids.data(), found.distances.data()}; }

  KeyedHits operator+(std::int64_t places) const { return {ids + places, keys + places}; }
};

/// Merges the hits that several indexes found for the same queries, as one index of all their rows
/// would order them. It writes each query's k nearest to `to`, which may be one of the parts, and
/// leaves their keys so that more parts can follow. All is in host memory, and `threads` of 0 means
/// every core.
HALFNN_API void merge_hits(std::span<const KeyedHits> parts, std::int64_t queries, std::int64_t k,
                           KeyedHits to, int threads = 0);

/// Does the last `merge_hits` of a search, and turns the keys that it keeps into distances.
/// `metric` and `storage` are as for `keys_to_distances`.
HALFNN_API void merge_to_distances(std::span<const KeyedHits> parts, View queries, std::int64_t k,
                                   KeyedHits to, Metric metric, Element storage, int threads = 0);

/// Turns keys into distances, in place. Each query has as many, one query's after another's. A
/// place whose id is -1 holds +inf, which is no key: leave it out, or set it again afterwards.
///
/// Two hits can differ in rank and yet show one distance, so the results of several indexes are
/// merged by key. A search with `as_keys` gives those: the bits of each, read as a `uint32_t`, and
/// then the ids order the hits. Keys compare between indexes of one metric and storage.
///
/// `storage` is that of the index, or f32 for a search that ranked codes without reranking. All is
/// in host memory.
HALFNN_API void keys_to_distances(std::span<float> keys, View queries, Metric metric,
                                  Element storage);

/// Whether `storage` holds every value of `rows`, in host memory, as it is. For rows of f16 or f32,
/// automatic storage is the first of u8, i8, f16 and f32 that does.
HALFNN_API bool holds_exactly(Element storage, View rows);

/// What `Kind::automatic` comes to for so many rows, if no other option implies a kind.
HALFNN_API Kind automatic_kind(std::int64_t rows);

/// Stands for all the contents of an index file, without reading its rows. It covers the
/// checksums against which `Index::open` and `inspect` check the rest.
HALFNN_API std::uint64_t index_checksum(const std::filesystem::path& path);

}  // namespace halfnn
