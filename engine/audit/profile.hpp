// Notices when the queries change, at a cost far below that of an audit. A profile records how the
// features of a sample of queries are spread, and later samples are tested against it.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "audit/features.hpp"

namespace halfnn::engine {

class Profile {
 public:
  static constexpr std::size_t columns = Features::Columns().size();
  /// A query's offset, which is the distance of its columns from their means, is a further mark.
  static constexpr std::size_t marks = Features::Marks().size() + 1;
  /// Each mark is sorted into bins by these quantiles. Hard queries tend to be the farthest, so the
  /// bins are narrow at the ends, and the outermost hold what lies beyond the profile's sample.
  static constexpr std::array quantiles = {0.0, 0.03, 0.25, 0.5, 0.75, 0.9, 0.97, 1.0};

  /// How many queries of a sample fall in each bin, and how many exceed each column's mean.
  struct Counts {
    std::int32_t queries = 0;
    std::array<std::array<std::int32_t, quantiles.size() + 1>, marks> bins{};
    std::array<std::int32_t, columns> above{};

    Counts& operator+=(const Counts& more);
  };

  /// The sample must not be empty.
  explicit Profile(const Features& sample);

  /// A sample is counted in two steps, since its columns are known before its marks.
  Counts count_columns(const Features& sample) const;
  void count_marks(const Features& sample, Counts& counts) const;

  /// Whether the counted queries are very unlikely to be drawn as the profile's were.
  bool differs(const Counts& other) const;

 private:
  kernels::ArenaVector<std::uint32_t> offsets_of(const Features& sample) const;
  void set_edges(std::size_t mark, kernels::ArenaVector<std::uint32_t> values);
  void count_in_bins(std::size_t mark, std::span<const std::uint32_t> values, Counts& counts) const;
  double surprise_of_marks(const Counts& other, std::size_t mark) const;
  double surprise_of_columns(const Counts& other) const;

  std::array<std::array<std::uint32_t, quantiles.size()>, marks> edges_{};
  std::array<float, columns> means_{};
  Counts own_;
  /// The trace of the covariance of the columns' bits, and the trace of its square. Together they
  /// tell how many independent columns the correlated ones are worth.
  double variance_ = 0;
  double squared_covariance_ = 0;
};

}  // namespace halfnn::engine
