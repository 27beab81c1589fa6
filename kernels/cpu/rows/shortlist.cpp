#include "cpu/rows/shortlist.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "cpu/rows/codec.hpp"

namespace halfnn::kernels::cpu {

Shortlists::Shortlists(const Batch& batch, int k)
    : batch_(batch),
      k_(k),
      capacity_(capacity_for(k, batch.lists())),
      states_(batch.count()),
      candidates_(batch.count() * capacity_) {}

std::int64_t Shortlists::capacity_for(int k, const Lists& lists) {
  return std::min<std::int64_t>(2 * k + 12, lists.rows + 1);
}

void Shortlists::offer(std::int64_t query, int list, std::span<const Offer> offers) {
  State& state = states_[query];
  const std::lock_guard lock(state.mutex);
  state.offered += static_cast<std::uint32_t>(offers.size());
  for (const Offer& one : offers) {
    candidates_[query * capacity_ + state.size] = {one.best, one.worst, list, one.row,
                                                   Candidate::no_key};
    if (++state.size < capacity_) continue;
    drop_the_beaten(query, 1 + k_ / 8);
    if (state.size > capacity_ * 3 / 4) keep_the_nearest(query);
  }
}

std::int64_t Shortlists::finish(std::int64_t query, std::int64_t* ids, float* distances) {
  drop_the_beaten(query, k_ / 32);
  compute_keys(query);
  const std::span<Candidate> all = held(query);
  sort_nearest_first(all);
  for (int i = 0; i < k_; ++i) {
    const bool found = i < std::ssize(all);
    ids[i] = found ? id_of(all[i]) : -1;
    distances[i] = found ? batch_.distance(query, all[i].key) : INFINITY;
  }
  return states_[query].offered;
}

std::span<Shortlists::Candidate> Shortlists::held(std::int64_t query) const {
  return {&candidates_[query * capacity_], static_cast<std::size_t>(states_[query].size)};
}

// Counting has no branch that depends on the data, so a bisection is several times as quick as a
// partition. Ties and outliers can stall it, and then the partition is done after all.
float Shortlists::kth_worst(std::span<Candidate> all, int slack) const {
  constexpr int most_passes = 10;
  float low = INFINITY;
  float high = -INFINITY;
  for (const Candidate& one : all) {
    low = std::min(low, one.worst);
    high = std::max(high, one.worst);
  }
  for (int pass = 0; pass < most_passes; ++pass) {
    // Scores are densest at the low end.
    const float middle = low + (high - low) * (pass == 0 ? 0.25F : 0.5F);
    int reaching = 0;
    for (const Candidate& one : all) reaching += static_cast<int>(one.worst >= middle);
    if (reaching >= k_ && reaching <= k_ + slack) return middle;
    (reaching < k_ ? high : low) = middle;
  }
  std::ranges::nth_element(all, all.begin() + k_ - 1, std::greater{}, &Candidate::worst);
  return all[k_ - 1].worst;
}

void Shortlists::drop_the_beaten(std::int64_t query, int slack) {
  State& state = states_[query];
  if (state.size <= k_ + slack) return;
  const std::span<Candidate> all = held(query);
  const float bound = std::max(least(query), kth_worst(all, slack) - batch_.margin(query));
  state.least.store(bound, std::memory_order_relaxed);
  int kept = 0;
  for (const Candidate one : all) {
    all[kept] = one;
    kept += static_cast<int>(!(one.best < bound));
  }
  state.size = kept;
}

// The keys of a query's hits are spread fairly evenly, so one pass into as many buckets as there
// are hits leaves little to compare.
void Shortlists::sort_nearest_first(std::span<Candidate> all) const {
  constexpr std::size_t fewest_for_buckets = 24;
  if (all.size() < fewest_for_buckets) return std::sort(all.begin(), all.end(), nearer());
  // The lowest key is left out of the range, since a query that is a row has one far below the
  // rest.
  const auto [nearest, farthest] = std::ranges::minmax(all, {}, &Candidate::key);
  std::uint32_t low = farthest.key;
  for (const Candidate& one : all) low = std::min(low, one.key == nearest.key ? low : one.key);
  const std::uint64_t scale =
      (std::uint64_t{all.size()} << 32U) / (std::uint64_t{farthest.key - low} + 1);
  const auto bucket_of = [&](const Candidate& one) {
    return (std::max(one.key, low) - low) * scale >> 32U;
  };
  const ArenaVector<Candidate> unsorted(all.begin(), all.end());
  ArenaVector<int> starts(all.size() + 1);
  for (const Candidate& one : unsorted) ++starts[bucket_of(one)];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const Candidate& one : unsorted) all[--starts[bucket_of(one)]] = one;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (starts[i + 1] - starts[i] > 1)
      std::sort(all.begin() + starts[i], all.begin() + starts[i + 1], nearer());
  }
}

void Shortlists::compute_keys(std::int64_t query) {
  const Lists& lists = batch_.lists();
  const std::span<Candidate> all = held(query);
  const auto row_of = [&](const Candidate& candidate) {
    return lists.table[candidate.list].rows + candidate.row * lists.stride();
  };
  for (const Candidate& candidate : all) {
    if (candidate.key != Candidate::no_key) continue;
    __builtin_prefetch(row_of(candidate));
    __builtin_prefetch(row_of(candidate) + lists.stride() - 1);
    __builtin_prefetch(lists.table[candidate.list].ids + candidate.row);
  }
  ArenaVector<float> decoded(lists.encoding.is_coded() ? padded_dim(lists.dim) : 0);
  for (Candidate& candidate : all) {
    if (candidate.key != Candidate::no_key) continue;
    candidate.key = batch_.key(
        query, row_at(lists, lists.table[candidate.list], candidate.row, decoded.data()));
  }
}

void Shortlists::keep_the_nearest(std::int64_t query) {
  compute_keys(query);
  const std::span<Candidate> all = held(query);
  if (std::ssize(all) <= k_) return;
  std::ranges::nth_element(all, all.begin() + k_ - 1, nearer());
  states_[query].size = k_;
}

std::int64_t Shortlists::id_of(const Candidate& candidate) const {
  if (batch_.ranking().gives_addresses()) return address_of(candidate.list, candidate.row);
  return batch_.lists().table[candidate.list].ids[candidate.row];
}

}  // namespace halfnn::kernels::cpu
