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
/// keeps them as keys so that more parts can be merged later. Every buffer is in host memory.
/// `threads` of 0 means as many as the process's affinity mask and CPU quota allow.
HALFNN_API void merge_hits(std::span<const KeyedHits> parts, std::int64_t queries, std::int64_t k,
                           KeyedHits to, int threads = 0);

/// Does the last `merge_hits` of a search, and turns the keys that it keeps into distances.
/// `metric` and `storage` are as for `keys_to_distances`.
HALFNN_API void merge_to_distances(std::span<const KeyedHits> parts, View queries, std::int64_t k,
                                   KeyedHits to, Metric metric, Element storage, int threads = 0);

/// Turns keys into distances, in place. `keys` holds the same number of keys for each query, one
/// query after another. A place whose id is -1 holds +inf, which is not a key: leave such places
/// out, or set them to +inf again afterwards.
///
/// Two hits can differ in rank and yet report the same distance, so the results of several indexes
/// are merged by key. A search with `as_keys` reports keys. Hits are ordered by the bits of their
/// keys, read as a `uint32_t`, and then by id. Keys are comparable between indexes that have the
/// same metric and storage.
///
/// `storage` is that of the index, or f32 for a search that ranked codes without reranking. The
/// keys and the queries are in host memory.
HALFNN_API void keys_to_distances(std::span<float> keys, View queries, Metric metric,
                                  Element storage);

/// Whether `storage` holds every value of `rows` without rounding. The rows are in host memory. For
/// rows of f16 or f32, automatic storage is the first of u8, i8, f16 and f32 that holds them so.
/// For rows of bf16 it is the first of u8, i8 and bf16.
HALFNN_API bool holds_exactly(Element storage, View rows);

/// The kind that `Kind::automatic` chooses for this many rows, if no other option implies one.
HALFNN_API Kind automatic_kind(std::int64_t rows);

/// Returns a checksum that identifies the contents of an index file, without reading its rows. It
/// is computed over the sections' own checksums, which `Index::open` and `inspect` verify.
HALFNN_API std::uint64_t index_checksum(const std::filesystem::path& path);

}  // namespace halfnn
