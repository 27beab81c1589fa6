// What is noted of a sample of queries, in order to tell later whether the queries have changed.
//
// A query that is hard for an index usually lies in another direction than the easy ones, or at
// another distance from its hits. So a few of its columns are noted, and two distances. The reach
// that its conditions were given is noted too, since an audit at one says little about another.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory_resource>
#include <span>
#include <vector>

#include "kernels/memory.hpp"
#include "kernels/searcher.hpp"

namespace halfnn::engine {

class WherePlan;

struct Features {
  using Columns = std::array<float, 32>;
  /// The distances of a nearest and of a farthest hit, as numbers that sort in the same order. For
  /// a range search, the second is the number of hits. The third is the number of the query's
  /// Reach.
  using Marks = std::array<std::uint32_t, 3>;

  // A FeatureReader has these in its thread's arena. Those of a copy lie on the heap.
  std::pmr::vector<Columns> columns;
  std::pmr::vector<Marks> marks;
};

/// The results of a search, as far as features are read from them.
struct Answers {
  const float* distances = nullptr;
  kernels::DeviceMemory* device = nullptr;  ///< Null if the distances are in host memory.
  bool as_keys = false;
  /// For a range search, where each query's hits start. They are then in host memory.
  std::span<const std::int64_t> offsets{};
  const WherePlan* where = nullptr;  ///< The plan that the search followed, if it had conditions.
};

/// The fractional part of `turn` times the golden ratio, which falls evenly on [0, 1) and has no
/// period.
inline double evenly(std::uint64_t turn) {
  return static_cast<double>(turn * 0x9e3779b97f4a7c15U >> 11U) * 0x1p-53;
}

/// Reads the features of queries that are spread evenly over a batch. On a GPU, most of that is
/// done while the host would otherwise wait for the search.
class FeatureReader {
 public:
  static constexpr std::int64_t most_queries = kernels::Onlooker::most_places / 2;

  /// Reads `count` of the queries, each of which gets `k` hits. Readers with different values of
  /// `turn` take different queries. `use_columns` is called once the columns have been read.
  FeatureReader(const kernels::Matrix& queries, std::int64_t k, std::int64_t count,
                std::uint64_t turn, std::function<void(const Features&)> use_columns = {});
  FeatureReader(const FeatureReader&) = delete;
  FeatureReader& operator=(const FeatureReader&) = delete;
  ~FeatureReader() = default;

  /// This is to be given to the search.
  kernels::Onlooker* onlooker() { return &onlooker_; }

  /// Call this once, when the search is done.
  const Features& finish(const Answers& answers);

 private:
  std::int64_t query_at(std::int64_t i) const;
  void read_columns();

  kernels::Matrix queries_;
  std::int64_t k_;
  std::int64_t count_;
  std::uint64_t turn_;
  std::function<void(const Features&)> use_columns_;
  kernels::Onlooker onlooker_;
  Features features_;
};

}  // namespace halfnn::engine
