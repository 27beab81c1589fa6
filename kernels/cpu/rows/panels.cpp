#include "cpu/rows/panels.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/rows/codec.hpp"

namespace halfnn::kernels::cpu {
namespace {

constexpr int line_words = line_bytes / sizeof(std::uint32_t);

Estimator estimator_for(const Batch& batch) {
  const InnerLoops& loops = batch.loops();
  if (!batch.in_bytes()) return loops.estimate_floats;
  return is_unsigned(batch.lists().decoded_element()) ? loops.estimate_unsigned
                                                      : loops.estimate_signed;
}

}  // namespace

Panels::Panels(const Batch& batch)
    : batch_(batch),
      estimator_(estimator_for(batch)),
      tile_words_(std::int64_t{tile_rows(batch)} * batch.row_words() + line_words),
      framed_(batch.row_words()),
      multipliers_(tile_rows(batch), 1),
      passers_(std::int64_t{tile_rows(batch)} *
               round_up(batch.item_queries(), batch.loops().lanes)) {}

int Panels::tile_rows(const Batch& batch) {
  return std::clamp(3072 / batch.row_words() / row_block, 1, 8) * row_block;
}

void Panels::take_queries(std::span<const int> queries, const float* least) {
  const int count = static_cast<int>(queries.size());
  const int vector = batch_.loops().lanes;
  const std::int64_t row_words = batch_.row_words();
  const int places = round_up(count, vector);
  panel_words_.resize(std::max<std::size_t>(panel_words_.size(), places * row_words + line_words));
  starts_.resize(places);
  panels_.clear();
  for (int first = 0; first < places; first += panels_.back().lanes) {
    const int lanes = std::min(2 * vector, places - first);
    std::uint32_t* words = line_aligned(panel_words_.data()) + first * row_words;
    panels_.push_back({words, &starts_[first], least + first, lanes});
    for (int lane = 0; lane < lanes; ++lane) {
      // Spare lanes repeat the last query.
      const int query = queries[std::min(first + lane, count - 1)];
      const std::uint32_t* own = batch_.words(query);
      for (std::int64_t word = 0; word < row_words; ++word) words[word * lanes + lane] = own[word];
      starts_[first + lane] = batch_.start(query);
    }
  }
}

std::span<const Passer> Panels::estimate(const RowTile& tile) {
  gather_multipliers(batch_, tile, multipliers_.data());
  batch_.in_bytes() ? load_bytes(tile) : load_floats(tile);
  const Tile loaded{line_aligned(tile_words_.data()), multipliers_.data(), tile.biases,
                    static_cast<int>(tile.places.size()), batch_.row_words()};
  Passer* next = passers_.data();
  for (const Panel& panel : panels_) {
    const std::span own(next, estimator_(loaded, panel, next));
    for (Passer& passer : own)
      passer.lane += static_cast<std::uint16_t>(panel.starts - starts_.data());
    next += own.size();
  }
  return {passers_.data(), next};
}

void Panels::load_bytes(const RowTile& tile) {
  const std::int64_t stride = batch_.lists().stride();
  auto* to = reinterpret_cast<std::byte*>(line_aligned(tile_words_.data()));
  const auto flip = [&](std::int64_t place, std::int64_t count) {
    const std::byte* rows = tile.list.rows + place * stride;
    to = std::transform(rows, rows + count * stride, to,
                        [](std::byte value) { return value ^ std::byte{0x80}; });
  };
  if (tile.are_consecutive) return flip(tile.places.front(), std::ssize(tile.places));
  for (const int place : tile.places) flip(place, 1);
}

// A row's multiplier is used up in bringing it into the frame.
void Panels::load_floats(const RowTile& tile) {
  const Lists& lists = batch_.lists();
  const int width = batch_.row_words();
  std::uint32_t* words = line_aligned(tile_words_.data());
  for (std::size_t i = 0; i < tile.places.size(); ++i) {
    batch_.loops().to_frame(row_at(lists, tile.list, tile.places[i], framed_.data()),
                            lists.decoded_element(), width, std::exchange(multipliers_[i], 1),
                            lists.frame.offsets, framed_.data());
    std::memcpy(words + i * width, framed_.data(), width * sizeof(float));
  }
}

}  // namespace halfnn::kernels::cpu
