// The part of a back end that fills and changes lists and centroid tables.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/id_set.hpp"
#include "kernels/types.hpp"

namespace halfnn::kernels {

/// Where to write the outcome of assigning rows to centroids. An empty span is not computed.
struct Assignment {
  std::span<std::int32_t> labels{};
  std::span<std::int32_t> sizes{};
  /// Receives the mean of each centroid's rows in the frame, `dim` values each, as `mean_of`
  /// computes it. It may be in any memory, and it needs `sizes`.
  std::span<float> means{};
  /// Receives, for each centroid, the lowest `member_key` of its rows, or all ones if it has none.
  std::span<std::uint32_t> members{};
  std::int64_t first_member = 0;
  /// Each centroid's value is raised to the squared distance of its farthest row.
  std::span<float> reaches{};
  /// Receives a second centroid for each row, by which a query is likely to find the row when it
  /// misses the first. It needs two centroids or more, and the `code` that belongs to them.
  std::span<std::int32_t> seconds{};
  const BitCode* code = nullptr;
};

class Editor {
 public:
  virtual ~Editor() = default;

  /// Writes the table's pairs, given the values of each centroid in turn, in any memory.
  virtual void pack(std::span<const float> values, CentroidTable table) = 0;

  /// Labels each row with its nearest centroid in the frame. A tie goes to the lower number.
  virtual void assign(Rows rows, CentroidTable centroids, const Assignment& out) = 0;

  /// Writes rows, with their ids and terms, past the `size` of the lists that `labels` name, in
  /// order. The lists must have room, and the caller publishes their new sizes. Returns how many
  /// rows each list was given.
  virtual std::vector<std::int32_t> append(Rows rows, std::span<const std::int32_t> labels,
                                           RowIds ids, Lists lists) = 0;

  /// Computes the terms of every row, as `append` does. No row may be removed or filtered out.
  virtual void compute_terms(Lists lists) = 0;

  /// Writes each row's code for the list that its label names. `codes` are rows of bytes. Bit
  /// codes come from the BitCoder instead.
  virtual void encode(Rows rows, std::span<const std::int32_t> labels, Lists lists, Rows codes) = 0;

  /// Copies rows that lie `stride` bytes apart, with their ids and terms.
  virtual void move(std::span<const Move> moves, std::int64_t stride) = 0;

  virtual void write_tombstones(std::span<const TombstoneRun> runs) = 0;

  /// Counts each list's live rows whose ids `allowed` holds. Unless `places` is empty, it also
  /// writes where those rows lie, in any order, to the list's address in `places`.
  virtual void filter_rows(Lists lists, IdSet allowed, std::span<std::int32_t* const> places,
                           std::span<std::int32_t> counts) = 0;
};

}  // namespace halfnn::kernels
