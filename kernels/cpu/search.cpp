#include "search.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/parallel.hpp"
#include "score.hpp"

namespace halfnn::kernels::cpu {
namespace {

using Clock = std::chrono::steady_clock;

/// Multiples of the result visit each of `count` places once, far apart. In that order the bound
/// tightens early even where rows are sorted from farthest to nearest.
std::int64_t scattering_step(std::int64_t count) {
  std::int64_t step = count * 618 / 1000;
  while (std::gcd(step, count) > 1) ++step;
  return step;
}

/// The k best rows seen. It gathers 2k and then drops the worse half, which costs constant time per
/// row in whatever order the rows come.
template <class Distance>
class Best {
 public:
  explicit Best(int k) : k_(k) {}

  void offer(const Distance* distances, const std::int64_t* ids, int count) {
    for (int i = 0; i < count; ++i) {
      if (distances[i] > bound_.first || Hit(distances[i], ids[i]) > bound_) continue;
      hits_.emplace_back(distances[i], ids[i]);
      ++survivors_;
      if (std::ssize(hits_) == 2 * k_) keep_best();
    }
  }

  void write(bool take_root, std::int64_t* ids, float* distances) {
    if (std::ssize(hits_) > k_) keep_best();
    std::sort(hits_.begin(), hits_.end());
    std::fill_n(ids, k_, -1);
    std::fill_n(distances, k_, std::numeric_limits<float>::infinity());
    for (const auto& [distance, id] : hits_) {
      const auto squared = static_cast<double>(distance);
      *distances++ = static_cast<float>(take_root ? std::sqrt(squared) : squared);
      *ids++ = id;
    }
  }

  std::int64_t survivors() const { return survivors_; }

 private:
  using Hit = std::pair<Distance, std::int64_t>;
  using Limits = std::numeric_limits<Distance>;

  void keep_best() {
    std::nth_element(hits_.begin(), hits_.begin() + (k_ - 1), hits_.end());
    hits_.resize(k_);
    bound_ = hits_.back();
  }

  std::int64_t k_;
  std::int64_t survivors_ = 0;
  std::vector<Hit> hits_;
  Hit bound_{Limits::has_infinity ? Limits::infinity() : Limits::max(),
             std::numeric_limits<std::int64_t>::max()};
};

/// One thread's queries, searched list by list so that they share the rows in cache.
template <class Query>
class Block {
 public:
  Block(const SearchTask& task, const InnerLoops& loops, std::int64_t first, std::int64_t last)
      : task_(task),
        loops_(loops),
        first_(first),
        width_(padded_dim(task.lists.dim)),
        queries_((last - first) * width_),
        best_(last - first, Best<Distance>(task.k)) {
    for (std::int64_t q = first; q < last; ++q) {
      const auto* query = static_cast<const Query*>(task.queries.data) + q * task.queries.dim;
      std::copy_n(query, task.queries.dim, &queries_[(q - first) * width_]);
    }
  }

  void pick_lists() {
    if (task_.probes_all()) return;
    const Matrix& queries = task_.queries;
    for_each_scored(loops_, task_.centroids, queries.element, queries.data, queries.row_bytes(),
                    first_, first_ + std::ssize(best_),
                    [&](std::int64_t q, std::span<std::uint64_t> keys) {
                      std::nth_element(keys.begin(), keys.begin() + task_.probes, keys.end());
                      for (const std::uint64_t key : keys.first(task_.probes)) {
                        pairs_.emplace_back(list_of(key), static_cast<int>(q - first_));
                      }
                    });
    std::sort(pairs_.begin(), pairs_.end());
  }

  void scan_lists() {
    std::vector<int> visitors;
    if (task_.probes_all()) {
      visitors.resize(best_.size());
      std::iota(visitors.begin(), visitors.end(), 0);
      for (int list = 0; list < task_.lists.count; ++list) scan(list, visitors);
    }
    for (auto pair = pairs_.begin(); pair != pairs_.end();) {
      const int list = pair->first;
      visitors.clear();
      for (; pair != pairs_.end() && pair->first == list; ++pair) visitors.push_back(pair->second);
      scan(list, visitors);
    }
  }

  /// Returns the number of survivors.
  std::int64_t write_results() {
    std::int64_t survivors = 0;
    std::int64_t at = first_ * task_.k;
    for (Best<Distance>& best : best_) {
      best.write(task_.take_root, task_.ids + at, task_.distances + at);
      survivors += best.survivors();
      at += task_.k;
    }
    return survivors;
  }

 private:
  static constexpr bool integral = std::is_integral_v<Query>;
  using Distance = std::conditional_t<integral, std::uint32_t, float>;

  void scan(int number, const std::vector<int>& visitors) {
    constexpr int tile = 128;
    const List& list = task_.lists.table[number];
    std::array<Distance, tile> distances{};
    const std::int64_t tiles = ceil_div(std::int64_t{list.size}, tile);
    const std::int64_t step = scattering_step(tiles);
    for (std::int64_t turn = 0; turn < tiles; ++turn) {
      const std::int64_t first = turn * step % tiles * tile;
      const auto count = static_cast<int>(std::min<std::int64_t>(tile, list.size - first));
      const auto* rows = reinterpret_cast<const std::uint8_t*>(list.rows) + first * width_;
      for (const std::int64_t q : visitors) {
        if constexpr (integral) {
          loops_.u8_distances(&queries_[q * width_], rows, count, width_, distances.data());
        } else {
          loops_.f32_distances(&queries_[q * width_], rows, count, width_, distances.data());
        }
        best_[q].offer(distances.data(), list.ids + first, count);
      }
    }
  }

  const SearchTask& task_;
  const InnerLoops& loops_;
  std::int64_t first_;
  int width_;
  std::vector<Query> queries_;
  std::vector<Best<Distance>> best_;
  std::vector<std::pair<int, int>> pairs_;  ///< (list, query of this block)
};

}  // namespace

void search(const SearchTask& task, const InnerLoops& loops, int threads) {
  // Large blocks share more rows; the cap keeps a block's hits and pairs to some tens of MB.
  const std::int64_t most = std::clamp((1 << 20) / std::max(task.k, task.probes), 1, 512);
  const std::int64_t rounds = ceil_div(task.queries.count, most * threads);
  const std::int64_t grain = ceil_div(task.queries.count, rounds * threads);
  const auto workers = std::min<std::int64_t>(threads, ceil_div(task.queries.count, grain));
  std::mutex profile_mutex;

  parallel_for(threads, task.queries.count, grain, [&](std::int64_t first, std::int64_t last) {
    visit(task.queries.element, [&]<class Query>(Query) {
      const auto started = Clock::now();
      Block<Query> block(task, loops, first, last);
      block.pick_lists();
      const auto picked = Clock::now();
      block.scan_lists();
      const auto scanned = Clock::now();
      const std::int64_t survivors = block.write_results();
      if (task.profile == nullptr) return;

      const auto per_worker = [&](std::chrono::duration<double> time) {
        return time.count() / static_cast<double>(workers);
      };
      const std::lock_guard lock(profile_mutex);
      task.profile->add("score", per_worker(picked - started));
      task.profile->add("scan", per_worker(scanned - picked));
      task.profile->add("select", per_worker(Clock::now() - scanned));
      task.profile->survivors += survivors;
    });
  });
}

}  // namespace halfnn::kernels::cpu
