// The rows that can still be among each query's k nearest.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>

#include "cpu/rows/batch.hpp"

namespace halfnn::kernels::cpu {

/// A row of some list, with the best and the worst that its score can be.
struct Offer {
  float best;
  float worst;
  int row;
};

/// A shortlist gathers about 2k rows and then drops those that k others surely beat, which costs
/// constant time per row. Rows are computed directly only at the end, or when too many are too
/// close to call. Any thread may offer rows, in any order, and the result is the same.
class Shortlists {
 public:
  Shortlists(const Batch& batch, int k);

  static std::int64_t capacity_for(int k, const Lists& lists);

  int k() const { return k_; }

  /// Rows whose best score is under this need not be offered.
  float least(std::int64_t query) const {
    return states_[query].least.load(std::memory_order_relaxed);
  }

  void offer(std::int64_t query, int list, std::span<const Offer> offers);

  /// Writes the query's k results, once all rows have been offered. Returns how many rows were
  /// offered.
  std::int64_t finish(std::int64_t query, std::int64_t* ids, float* distances);

 private:
  struct Candidate {
    static constexpr std::uint32_t no_key = ~0U;
    float best;
    float worst;
    int list;
    int row;
    std::uint32_t key;
  };

  /// Unlocking a `std::mutex` waits for the stores before it, which here often miss the cache.
  class SpinLock {
   public:
    void lock() {
      while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    }
    void unlock() { held_.store(false, std::memory_order_release); }

   private:
    std::atomic<bool> held_ = false;
  };

  /// Each state has a cache line to itself. It is padded and not aligned to one, because glibc
  /// often cannot reuse a freed block for an aligned allocation, so the heap would grow with every
  /// batch. The 16 bytes in use never straddle two lines.
  struct alignas(16) State {
    SpinLock mutex;
    std::atomic<float> least = -INFINITY;
    int size = 0;
    std::uint32_t offered = 0;
    std::array<std::byte, 48> padding{};
  };
  static_assert(sizeof(State) == 64);

  std::span<Candidate> held(std::int64_t query) const;
  /// Returns a worst score that k candidates reach, and that at most `slack` more exceed. It may
  /// reorder the candidates, which must be more than k.
  float kth_worst(std::span<Candidate> all, int slack) const;
  void drop_the_beaten(std::int64_t query, int slack);
  void sort_nearest_first(std::span<Candidate> all) const;
  void compute_keys(std::int64_t query);
  void keep_the_nearest(std::int64_t query);
  /// The order of candidates that have keys. It is a lambda so that sorts inline it.
  auto nearer() const {
    return [this](const Candidate& a, const Candidate& b) {
      return a.key != b.key ? a.key < b.key : id_of(a) < id_of(b);
    };
  }
  std::int64_t id_of(const Candidate& candidate) const;

  const Batch& batch_;
  int k_;
  std::int64_t capacity_;
  ArenaVector<State> states_;
  ArenaArray<Candidate> candidates_;
};

}  // namespace halfnn::kernels::cpu
