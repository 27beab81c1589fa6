#include "frontend/query/merge.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "frontend/files/inputs.hpp"

namespace halfnn::cli {

KeyedHits HitBuffer::room_for(std::int64_t places) {
  if (places > std::ssize(ids_)) {
    keys_.resize(places);
    ids_.resize(places);
  }
  return {ids_.data(), keys_.data()};
}

void merge_in_range(RangeNeighbors& all, RangeNeighbors more, const RangeOptions& options) {
  if (all.offsets.empty()) {
    all = std::move(more);
    return;
  }
  const RangeNeighbors some = std::exchange(all, {{0}, {}, {}});
  const auto count_of = [&](std::int64_t q) {
    const auto both = std::ssize(some.ids_of(q)) + std::ssize(more.ids_of(q));
    return std::min(both, options.limit.value_or(both));
  };
  const std::int64_t queries = std::ssize(some.offsets) - 1;
  for (std::int64_t q = 0; q < queries; ++q) {
    if (count_of(q) > max_k) {
      throw Error(ErrorCode::too_many_results, "a query has too many rows in range", q);
    }
    all.offsets.push_back(all.offsets.back() + count_of(q));
  }
  if (all.offsets.back() > options.max_results) {
    throw Error(ErrorCode::too_many_results, "the queries have too many rows in range");
  }
  all.ids.resize(all.offsets.back());
  all.distances.resize(all.offsets.back());
  for (std::int64_t q = 0; q < queries; ++q) {
    const auto head = [q](const RangeNeighbors& hits, std::int64_t at) {
      // No key is all ones, so a part that has run out comes last.
      if (at == hits.offsets[q + 1]) return std::pair(~0U, std::int64_t{0});
      return std::pair(std::bit_cast<std::uint32_t>(hits.distances[at]), hits.ids[at]);
    };
    std::int64_t i = some.offsets[q];
    std::int64_t j = more.offsets[q];
    for (std::int64_t at = all.offsets[q]; at < all.offsets[q + 1]; ++at) {
      const bool first = head(some, i) < head(more, j);
      all.ids[at] = first ? some.ids[i] : more.ids[j];
      all.distances[at] = first ? some.distances[i++] : more.distances[j++];
    }
  }
}

void KeyMeaning::merge(std::span<const KeyedHits> parts, View queries, std::int64_t k, KeyedHits to,
                       int threads) const {
  merge_to_distances(parts, queries, k, to, metric, storage, threads);
}

void KeyMeaning::to_distances(View queries, RangeNeighbors& hits) const {
  for (std::int64_t q = 0; q < queries.rows; ++q) {
    keys_to_distances(std::span(hits.distances).subspan(hits.offsets[q], hits.ids_of(q).size()),
                      rows_of(queries, q, 1), metric, storage);
  }
}

}  // namespace halfnn::cli
