#include "cpu/shortlist.hpp"

#include <algorithm>
#include <functional>

#include "cpu/codec.hpp"

namespace halfnn::kernels::cpu {

Shortlists::Shortlists(const Batch& batch, int k)
    : batch_(batch),
      k_(k),
      capacity_(capacity_for(k, batch.lists())),
      states_(batch.count()),
      candidates_(std::make_unique_for_overwrite<Candidate[]>(batch.count() * capacity_)) {}

std::int64_t Shortlists::capacity_for(int k, const Lists& lists) {
  return std::min<std::int64_t>(2 * k + 12, lists.rows + 1);
}

void Shortlists::offer(std::int64_t query, float best, float worst, int list, int row) {
  State& state = states_[query];
  const std::lock_guard lock(state.mutex);
  ++state.offered;
  candidates_[query * capacity_ + state.size++] = {best, worst, list, row, Candidate::no_key};
  if (state.size < capacity_) return;
  drop_the_beaten(query);
  if (state.size > capacity_ * 3 / 4) keep_the_nearest(query);
}

std::int64_t Shortlists::finish(std::int64_t query, std::int64_t* ids, float* distances) {
  drop_the_beaten(query);
  keep_the_nearest(query);
  std::ranges::sort(held(query), nearer());
  std::fill_n(ids, k_, -1);
  std::fill_n(distances, k_, INFINITY);
  for (const Candidate& candidate : held(query)) {
    *ids++ = id_of(candidate);
    *distances++ = batch_.distance(query, candidate.key);
  }
  return states_[query].offered;
}

std::span<Shortlists::Candidate> Shortlists::held(std::int64_t query) const {
  return {&candidates_[query * capacity_], static_cast<std::size_t>(states_[query].size)};
}

void Shortlists::drop_the_beaten(std::int64_t query) {
  State& state = states_[query];
  if (state.size <= k_) return;
  const std::span<Candidate> all = held(query);
  std::ranges::nth_element(all, all.begin() + k_ - 1, std::greater{}, &Candidate::worst);
  const float bound = std::max(least(query), all[k_ - 1].worst - batch_.margin(query));
  state.least.store(bound, std::memory_order_relaxed);
  const auto beaten = [&](const Candidate& one) { return one.best < bound; };
  state.size = static_cast<int>(std::remove_if(all.begin(), all.end(), beaten) - all.begin());
}

void Shortlists::keep_the_nearest(std::int64_t query) {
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
  std::vector<float> decoded(lists.encoding.is_coded() ? padded_dim(lists.dim) : 0);
  for (Candidate& candidate : all) {
    if (candidate.key != Candidate::no_key) continue;
    candidate.key = batch_.key(
        query, row_at(lists, lists.table[candidate.list], candidate.row, decoded.data()));
  }
  if (std::ssize(all) <= k_) return;
  std::ranges::nth_element(all, all.begin() + k_ - 1, nearer());
  states_[query].size = k_;
}

std::int64_t Shortlists::id_of(const Candidate& candidate) const {
  if (batch_.ranking().gives_addresses()) return address_of(candidate.list, candidate.row);
  return batch_.lists().table[candidate.list].ids[candidate.row];
}

}  // namespace halfnn::kernels::cpu
