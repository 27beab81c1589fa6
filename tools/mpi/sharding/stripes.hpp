// Which rows of the data go to a shard.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace halfnn::cli::mpi {

/// Where piece `i` starts, when `total` things are cut into even `pieces`.
constexpr std::int64_t start_of_piece(std::int64_t total, std::int64_t pieces, std::int64_t i) {
  return total / pieces * i + total % pieces * i / pieces;
}

/// A shard takes about a thousand stretches of rows from all over the data. So it is a fair sample
/// even of sorted data, and the recall that it measures on itself holds for queries like any rows.
class Stripes {
 public:
  Stripes(std::int64_t rows, int shards, int shard);

  std::int64_t rows() const { return places_.back(); }

  /// The number in the data of the shard's row `place`.
  std::int64_t row_at(std::int64_t place) const;

  /// Calls `use(row, count)` for each run of the data that makes up these rows of the shard.
  void for_each_run(std::int64_t first, std::int64_t count,
                    const std::function<void(std::int64_t, std::int64_t)>& use) const;

  /// The number in the data of each of the shard's rows.
  std::vector<std::int64_t> numbers() const;

 private:
  std::size_t stripe_at(std::int64_t place) const;

  std::vector<std::int64_t> starts_;     ///< Where each stripe starts in the data.
  std::vector<std::int64_t> places_{0};  ///< Where each starts in the shard, and then its end.
};

}  // namespace halfnn::cli::mpi
