#include "frontend/query/merge.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <functional>
#include <future>
#include <thread>
#include <utility>

#include "frontend/files/inputs.hpp"

namespace halfnn::cli {
namespace {

/// Each hit of a query depends on the one before, so this many queries are merged side by side.
constexpr std::int64_t group_queries = 8;

/// An id of -1 comes last.
std::uint32_t key_bits(float key, std::int64_t id) {
  return std::bit_cast<std::uint32_t>(key) | static_cast<std::uint32_t>(id >> 63);
}

/// The nearest hit that each part has left for one query.
///
/// A plain loop over them takes no branch but for a tie, and so beats a heap. With many ranks it is
/// longer, but each has as many times fewer queries to merge.
class Heads {
 public:
  explicit Heads(std::span<const KeyedHits> parts) : parts_(parts), heads_(parts.size()) {}

  void start_at(std::int64_t place) {
    for (std::uint32_t p = 0; p < heads_.size(); ++p) point(p, parts_[p] + place);
  }

  /// Moves the nearest of all to `to`. Its part must have another if there is `more` to take.
  void take(KeyedHits to, bool more) {
    std::uint64_t least = heads_[0].tag;
    std::uint64_t second = ~std::uint64_t{0};
    for (const Head& head : std::span(heads_).subspan(1)) {
      const std::uint64_t tag = head.tag;
      second = std::min(second, std::max(least, tag));
      least = std::min(least, tag);
    }
    const bool tied = least >> 32U == second >> 32U;
    const std::uint32_t part = tied ? lowest_id_at(least) : static_cast<std::uint32_t>(least);
    const KeyedHits hit = heads_[part].hit;
    *to.ids = *hit.ids;
    *to.keys = *hit.keys;
    if (more) point(part, hit + 1);
  }

 private:
  struct Head {
    std::uint64_t tag;  ///< The hit's key, above the number of its part.
    KeyedHits hit;
  };

  void point(std::uint32_t part, KeyedHits hit) {
    heads_[part] = {std::uint64_t{key_bits(*hit.keys, *hit.ids)} << 32U | part, hit};
  }

  std::uint32_t lowest_id_at(std::uint64_t tag) const {
    for (const Head& head : heads_) {
      const Head& best = heads_[static_cast<std::uint32_t>(tag)];
      if (head.tag >> 32U == tag >> 32U && *head.hit.ids < *best.hit.ids) tag = head.tag;
    }
    return static_cast<std::uint32_t>(tag);
  }

  std::span<const KeyedHits> parts_;
  std::vector<Head> heads_;
};

void prefetch(KeyedHits hit) {
  __builtin_prefetch(hit.ids);
  __builtin_prefetch(hit.keys);
}

void merge_queries(std::span<const KeyedHits> parts, std::int64_t first, std::int64_t last,
                   std::int64_t k, KeyedHits to) {
  const std::int64_t group = std::min(last - first, group_queries);
  std::vector<Heads> heads(group, Heads(parts));
  HitBuffer buffer;
  const KeyedHits merged = buffer.room_for(group * k);
  for (; first < last; first += group) {
    const std::int64_t count = std::min(group, last - first);
    for (std::int64_t q = 0; q < count; ++q) heads[q].start_at((first + q) * k);
    for (std::int64_t i = 0; i < k; ++i) {
      // The hits come from a GPU or another rank, and a group reads too many runs of them at once
      // for the processor to foresee. So each step asks for its share of the next group's.
      if (const std::int64_t ahead = (first + group) * k + i * group; ahead < last * k) {
        for (const KeyedHits part : parts) prefetch(part + ahead);
      }
      for (std::int64_t q = 0; q < count; ++q) heads[q].take(merged + (q * k + i), i + 1 < k);
    }
    std::copy_n(merged.ids, count * k, to.ids + first * k);
    std::copy_n(merged.keys, count * k, to.keys + first * k);
  }
}

/// Calls `work(first, last)` for runs of the queries that fit the cache, on as many threads as they
/// repay. Each takes the next run, so one that is slow to start holds up nothing.
void share_out(std::int64_t queries, std::int64_t k, int threads,
               const std::function<void(std::int64_t, std::int64_t)>& work) {
  constexpr std::int64_t places_per_thread = 1 << 15;
  constexpr std::int64_t places_per_run = 1 << 13;
  const std::int64_t run =
      group_queries * std::max<std::int64_t>(4, places_per_run / k / group_queries);
  std::atomic<std::int64_t> next = 0;
  const auto take_runs = [&] {
    for (auto first = next.fetch_add(run); first < queries; first = next.fetch_add(run)) {
      work(first, std::min(first + run, queries));
    }
  };
  const std::int64_t most = threads > 0 ? threads : std::thread::hardware_concurrency();
  std::vector<std::future<void>> others;
  while (std::ssize(others) + 1 < std::min(most, queries * k / places_per_thread)) {
    others.push_back(std::async(take_runs));
  }
  take_runs();
  for (std::future<void>& other : others) other.get();
}

}  // namespace

KeyedHits HitBuffer::room_for(std::int64_t places) {
  if (places > std::ssize(ids_)) {
    keys_.resize(places);
    ids_.resize(places);
  }
  return {ids_.data(), keys_.data()};
}

void merge_nearest(std::span<const KeyedHits> parts, std::int64_t queries, std::int64_t k,
                   KeyedHits to, int threads) {
  share_out(queries, k, threads,
            [&](auto first, auto last) { merge_queries(parts, first, last, k, to); });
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
      if (at == hits.offsets[q + 1]) return std::pair(key_bits(0, -1), std::int64_t{0});
      return std::pair(key_bits(hits.distances[at], hits.ids[at]), hits.ids[at]);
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
  share_out(queries.rows, k, threads, [&](auto first, auto last) {
    merge_queries(parts, first, last, k, to);
    keys_to_distances({to.keys + first * k, to.keys + last * k},
                      rows_of(queries, first, last - first), metric, storage);
    for (std::int64_t q = first; q < last; ++q) {
      const KeyedHits own = to + q * k;
      for (std::int64_t i = k - 1; i >= 0 && own.ids[i] < 0; --i) own.keys[i] = INFINITY;
    }
  });
}

void KeyMeaning::to_distances(View queries, RangeNeighbors& hits) const {
  for (std::int64_t q = 0; q < queries.rows; ++q) {
    keys_to_distances(std::span(hits.distances).subspan(hits.offsets[q], hits.ids_of(q).size()),
                      rows_of(queries, q, 1), metric, storage);
  }
}

}  // namespace halfnn::cli
