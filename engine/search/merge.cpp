#include "search/merge.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "kernels/host/parallel.hpp"

namespace halfnn::engine {
namespace {

/// Each step of one query's merge depends on the step before. This many queries are therefore
/// merged side by side, so that the processor can overlap their steps.
constexpr std::int64_t group_queries = 8;

/// The bits by which a hit is ordered. They are all ones for id -1, so that padding sorts last.
std::uint32_t key_bits(float key, std::int64_t id) {
  return std::bit_cast<std::uint32_t>(key) | static_cast<std::uint32_t>(id >> 63);
}

/// The nearest hit that each part has left for one query.
///
/// A plain loop over these hits branches only on a tie, and so is quicker than a heap. The loop
/// grows with the number of MPI ranks, but each rank's share of the queries shrinks in proportion.
class Heads {
 public:
  explicit Heads(std::span<const KeyedHits> parts) : parts_(parts), heads_(parts.size()) {}

  void start_at(std::int64_t place) {
    for (std::uint32_t p = 0; p < heads_.size(); ++p) point(p, parts_[p] + place);
  }

  /// Writes the nearest remaining hit to `to`. If `more` is set, it advances that hit's part, which
  /// must have another hit.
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
    std::uint64_t tag;  ///< The hit's key in the high 32 bits, and its part's number in the low.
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

/// Whether `to` is the first part, and no other has a hit that belongs among the k at this place.
/// That is the usual case when many parts are merged one after another.
bool is_settled(std::span<const KeyedHits> parts, std::int64_t place, std::int64_t k,
                KeyedHits to) {
  if (to.ids != parts.front().ids) return false;
  const std::uint32_t farthest = key_bits(to.keys[place + k - 1], to.ids[place + k - 1]);
  return std::ranges::all_of(parts.subspan(1), [&](KeyedHits part) {
    return part.ids[place] < 0 || key_bits(part.keys[place], part.ids[place]) > farthest;
  });
}

void merge_queries(std::span<const KeyedHits> parts, std::int64_t first, std::int64_t last,
                   std::int64_t k, KeyedHits to) {
  const std::int64_t group = std::min(last - first, group_queries);
  std::vector<Heads> heads(group, Heads(parts));
  std::vector<std::int64_t> ids(group * k);
  std::vector<float> keys(group * k);
  const KeyedHits merged{ids.data(), keys.data()};
  std::array<std::int64_t, group_queries> places{};
  while (first < last) {
    std::int64_t count = 0;
    for (; count < group && first < last; ++first) {
      if (is_settled(parts, first * k, k, to)) continue;
      places[count] = first * k;
      heads[count++].start_at(first * k);
    }
    for (std::int64_t i = 0; i < k; ++i) {
      // Hits from a GPU or another MPI rank are not in the cache, and a group reads too many
      // streams at once for the hardware prefetcher. So each step prefetches its share of the next
      // group's hits.
      if (const std::int64_t ahead = first * k + i * group; ahead < last * k) {
        for (const KeyedHits part : parts) prefetch(part + ahead);
      }
      for (std::int64_t q = 0; q < count; ++q) heads[q].take(merged + (q * k + i), i + 1 < k);
    }
    for (std::int64_t q = 0; q < count; ++q) {
      std::copy_n(merged.ids + q * k, k, to.ids + places[q]);
      std::copy_n(merged.keys + q * k, k, to.keys + places[q]);
    }
  }
}

}  // namespace

void merge_by_keys(std::span<const KeyedHits> parts, std::int64_t queries, std::int64_t k,
                   KeyedHits to, int threads, const Merged& merged) {
  // A run of queries fits the cache, and a thread is woken only for several runs.
  constexpr std::int64_t places_per_run = 1 << 13;
  constexpr std::int64_t places_per_thread = 1 << 15;
  const std::int64_t run =
      group_queries * std::max<std::int64_t>(4, places_per_run / k / group_queries);
  const auto useful = static_cast<int>(std::clamp<std::int64_t>(queries * k / places_per_thread, 1,
                                                                kernels::resolve_threads(threads)));
  kernels::parallel_for(useful, queries, run, [&](std::int64_t first, std::int64_t last) {
    merge_queries(parts, first, last, k, to);
    if (merged) merged(first, last);
  });
}

}  // namespace halfnn::engine
