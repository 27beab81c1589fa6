#include <algorithm>
#include <chrono>
#include <utility>

#include "cpu/rows/codec.hpp"
#include "cpu/score.hpp"
#include "cpu/search.hpp"
#include "kernels/host/parallel.hpp"

namespace halfnn::kernels::cpu {
namespace {

/// Reranks one query at a time. Each thread has its own Reranker, which holds its buffers.
class Reranker {
 public:
  Reranker(const SearchTask& task, const InnerLoops& loops)
      : task_(task), loops_(loops), query_(padded_dim(task.lists.dim)), spare_(query_.size()) {}

  void rank(std::int64_t q, std::span<const std::int64_t> addresses) {
    const Lists& lists = task_.lists;
    const Ranking ranking = task_.ranking(lists);
    const auto width = static_cast<int>(query_.size());
    widen(task_.queries.row(q), task_.queries.element, lists.dim, query_.data());
    const Element element = lists.decoded_element();
    const bool in_bytes = is_integral(element) && std::ranges::all_of(query_, is_byte);
    if (in_bytes) whole_query_.assign(query_.begin(), query_.end());
    const QueryFacts facts{.squares = loops_.squares_of(query_.data(), width),
                           .in_integers = lists.ranks_in_integers() && in_bytes};

    addresses =
        addresses.first(std::find(addresses.begin(), addresses.end(), -1) - addresses.begin());
    for (std::size_t i = 0; i < std::min(addresses.size(), rows_ahead); ++i)
      prefetch_ends(addresses[i]);
    hits_.clear();
    hits_.reserve(addresses.size());
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      if (i + rows_ahead < addresses.size()) prefetch_ends(addresses[i + rows_ahead]);
      if (i + 2 < addresses.size()) prefetch_row(addresses[i + 2]);
      const std::int64_t address = addresses[i];
      const List& list = lists.table[list_in(address)];
      const std::byte* row = row_at(lists, list, place_in(address), spare_.data());
      const DirectSums sums =
          in_bytes ? loops_.direct_bytes(row, element, width, whole_query_.data(), ranking.metric)
                   : loops_.direct(row, element, width, query_.data(), ranking.metric);
      hits_.emplace_back(ranking.key(facts, sums), list.ids[place_in(address)]);
    }
    if (std::ssize(hits_) > 2 * task_.k) {
      std::ranges::nth_element(hits_, hits_.begin() + task_.k);
      hits_.resize(task_.k);
    }
    std::ranges::sort(hits_);
    for (int i = 0; i < task_.k; ++i) {
      const bool found = i < std::ssize(hits_);
      task_.output.ids[q * task_.k + i] = found ? hits_[i].second : -1;
      task_.output.distances[q * task_.k + i] =
          found ? ranking.distance(facts, hits_[i].first) : INFINITY;
    }
  }

 private:
  static constexpr std::size_t rows_ahead = 64;

  void prefetch_ends(std::int64_t address) const {
    const List& list = task_.lists.table[list_in(address)];
    __builtin_prefetch(list.rows + place_in(address) * task_.lists.stride());
    __builtin_prefetch(list.rows + (place_in(address) + 1) * task_.lists.stride() - 1);
    __builtin_prefetch(list.ids + place_in(address));
  }

  /// The processor's own prefetching takes over within a long row.
  void prefetch_row(std::int64_t address) const {
    const std::int64_t stride = task_.lists.stride();
    const std::byte* row = task_.lists.table[list_in(address)].rows + place_in(address) * stride;
    for (std::int64_t at = 64; at < std::min<std::int64_t>(stride, 2048); at += 64)
      __builtin_prefetch(row + at);
  }

  const SearchTask& task_;
  const InnerLoops& loops_;
  ArenaVector<float> query_;
  ArenaVector<float> spare_;
  ArenaVector<std::int16_t> whole_query_;
  ArenaVector<std::pair<std::uint32_t, std::int64_t>> hits_;
};

}  // namespace

void rerank(const SearchTask& task, const std::int64_t* addresses, int depth,
            const InnerLoops& loops, int threads) {
  const auto start = std::chrono::steady_clock::now();
  parallel_for(threads, task.queries.count, ceil_div(4096, depth), [&](auto first, auto last) {
    Reranker reranker(task, loops);
    for (auto q = first; q < last; ++q) reranker.rank(q, std::span(addresses + q * depth, depth));
  });
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (task.profile != nullptr) task.profile->add("rerank", taken.count());
}

}  // namespace halfnn::kernels::cpu
