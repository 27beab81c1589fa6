// Notices when the queries change, at a cost far below that of an audit.
//
// A query that is hard for an index usually lies in another direction than the easy ones, or at
// another distance from its hits. So a profile records how a sample of queries is spread in a few
// columns and in two distances, and later samples are tested against it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/memory.hpp"
#include "kernels/ranking.hpp"

namespace halfnn::engine {

/// The results of a search, as far as a profile reads them.
struct Answers {
  const float* distances = nullptr;
  kernels::DeviceMemory* device = nullptr;  ///< Null if the distances are in host memory.
  bool as_keys = false;
  std::int64_t k = 0;
  /// For a range search, where each query's hits start. They are then in host memory.
  std::span<const std::int64_t> offsets{};
};

/// What a profile looks at in one query.
struct Features {
  static constexpr int most_columns = 32;

  /// The distances of the nearest and the farthest hit, as numbers that sort in the same order. For
  /// a range search, the second is the number of hits.
  std::array<std::uint32_t, 2> marks;
  std::array<float, most_columns> columns;
};

/// Reads the features of `count` queries that are spread evenly over a batch. Samples with
/// different values of `turn` take different queries.
std::vector<Features> sample_features(const kernels::Matrix& queries, const Answers& answers,
                                      std::int64_t count, std::uint64_t turn);

/// The fractional part of `turn` times the golden ratio, which falls evenly on [0, 1) and has no
/// period.
inline double evenly(std::uint64_t turn) {
  return static_cast<double>(turn * 0x9e3779b97f4a7c15U >> 11U) * 0x1p-53;
}

class Profile {
 public:
  /// Each mark is sorted into bins by these quantiles. Hard queries tend to be the farthest, so the
  /// bins are narrow at the ends, and the outermost hold what lies beyond the profile's sample.
  static constexpr std::array quantiles = {0.0, 0.03, 0.25, 0.5, 0.75, 0.9, 0.97, 1.0};

  /// How many queries of a sample fall in each bin, and how many exceed each column's mean.
  struct Counts {
    std::int32_t queries = 0;
    std::array<std::array<std::int32_t, quantiles.size() + 1>, 2> bins{};
    std::array<std::int32_t, Features::most_columns> above{};

    Counts& operator+=(const Counts& more);
  };

  /// The sample must not be empty.
  explicit Profile(std::span<const Features> sample);

  Counts count(std::span<const Features> sample) const;

  /// Whether the counted queries are very unlikely to be drawn as the profile's were.
  bool differs(const Counts& other) const;

 private:
  double surprise_of_marks(const Counts& other, int mark) const;
  double surprise_of_columns(const Counts& other) const;

  std::array<std::array<std::uint32_t, quantiles.size()>, 2> edges_{};
  std::array<float, Features::most_columns> means_{};
  Counts own_;
  /// The trace of the covariance of the columns' bits, and the trace of its square. Together they
  /// tell how many independent columns the correlated ones are worth.
  double variance_ = 0;
  double squared_covariance_ = 0;
};

}  // namespace halfnn::engine
