#include "cpu/rows/in_place.hpp"

#include <algorithm>

#include "cpu/rows/codec.hpp"

namespace halfnn::kernels::cpu {
namespace {

constexpr int most_rows_ahead = 32;

/// Rows that a filter has picked lie far apart, so the processor cannot guess the next.
Lookahead lookahead_in(const List& list, std::int64_t stride) {
  if (list.allowed_places == nullptr) return {0, InPlace::lead_bytes};
  return {static_cast<int>(std::clamp<std::int64_t>(4096 / stride, 4, most_rows_ahead)), 0};
}

}  // namespace

InPlace::InPlace(const Batch& batch)
    : batch_(batch),
      words_(batch.item_queries()),
      rows_(tile_rows(batch) + most_rows_ahead),
      multipliers_(tile_rows(batch)),
      decoded_(batch.lists().encoding.is_coded() ? tile_rows(batch) * batch.row_words() : 0),
      passers_(std::int64_t{tile_rows(batch)} * batch.item_queries()) {}

// The wider a vector is, the sooner a Panel repays converting the rows.
bool InPlace::suits(const Batch& batch, std::int64_t queries) {
  const InnerLoops& loops = batch.loops();
  if (batch.in_bytes()) return queries <= 8 || loops.estimate_unsigned == nullptr;
  return queries <= (loops.lanes > 8 ? 12 : 24);
}

int InPlace::tile_rows(const Batch& batch) {
  const Lists& lists = batch.lists();
  if (lists.encoding.is_coded()) return placed_block;
  const std::int64_t blocks = (128 << 10) / (placed_block * lists.stride());
  return static_cast<int>(std::clamp<std::int64_t>(blocks, 2, 32)) * placed_block;
}

void InPlace::take_queries(std::span<const int> queries, const float* least) {
  std::ranges::transform(queries, words_.data(), [&](int query) { return batch_.words(query); });
  queries_ = {words_.data(), least, static_cast<int>(queries.size())};
}

std::span<const Passer> InPlace::estimate(const RowTile& tile) {
  const Lists& lists = batch_.lists();
  const int width = padded_dim(lists.dim);
  const auto count = static_cast<int>(tile.places.size());
  if (lists.encoding.is_coded()) {
    for (int i = 0; i < count; ++i)
      rows_[i] = row_at(lists, tile.list, tile.places[i], &decoded_[i * width]);
  } else {
    const std::byte* const first = tile.list.rows;
    const std::int64_t stride = lists.stride();
    std::ranges::transform(tile.places, rows_.data(),
                           [=](int place) { return first + place * stride; });
  }
  const Lookahead ahead = lookahead_in(tile.list, lists.stride());
  std::fill(&rows_[count], &rows_[round_up(count, placed_block) + ahead.rows], rows_[count - 1]);
  gather_multipliers(batch_, tile, multipliers_.data());

  const FewLoops& loops = *batch_.loops().few;
  const PlacedEstimator estimator =
      batch_.in_bytes() ? loops.estimate_bytes : loops.estimate_floats;
  const int passed = estimator({rows_.data(), multipliers_.data(), tile.biases, lists.frame.offsets,
                                count, ahead, width, lists.decoded_element()},
                               queries_, passers_.data());
  return {passers_.data(), static_cast<std::size_t>(passed)};
}

}  // namespace halfnn::kernels::cpu
