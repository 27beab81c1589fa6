#include "cpu/rows/scan.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "cpu/rows/codec.hpp"

namespace halfnn::kernels::cpu {
namespace {

constexpr int line_words = line_bytes / sizeof(std::uint32_t);

/// Returns a step whose multiples, modulo `count`, visit each place once and land far apart. In
/// that order the bound tightens early even where rows are sorted from farthest to nearest.
std::int64_t scattering_step(std::int64_t count) {
  std::int64_t step = count * 618 / 1000;
  while (std::gcd(step, count) > 1) ++step;
  return step;
}

Estimator estimator_for(const Batch& batch) {
  const InnerLoops& loops = batch.loops();
  if (!batch.in_bytes()) return loops.estimate_floats;
  return is_unsigned(batch.lists().decoded_element()) ? loops.estimate_unsigned
                                                      : loops.estimate_signed;
}

}  // namespace

Scanner::Scanner(const Batch& batch, Shortlists& shortlists, Ties& ties)
    : batch_(batch),
      shortlists_(shortlists),
      ties_(ties),
      tile_rows_(tile_rows(batch)),
      estimator_(estimator_for(batch)),
      tile_words_(std::int64_t{tile_rows_} * batch.row_words() + line_words),
      framed_(batch.row_words()),
      places_(tile_rows_),
      multipliers_(tile_rows_, 1),
      biases_(tile_rows_),
      extents_(tile_rows_),
      passers_(std::int64_t{tile_rows_} * 2 * batch.loops().lanes) {}

int Scanner::tile_rows(const Batch& batch) {
  return std::clamp(3072 / batch.row_words() / row_block, 1, 8) * row_block;
}

int Scanner::item_queries(const Batch& batch) {
  return std::clamp(65'536 / batch.row_words() / 32, 1, 16) * 32;
}

void Scanner::scan(const WorkItem& item) {
  const List& list = batch_.lists().table[item.list];
  const std::int64_t tiles = ceil_div(list.size, tile_rows_);
  const std::int64_t step = scattering_step(tiles);
  const auto first_row = [&](int turn) {
    return static_cast<int>(turn * step % tiles * tile_rows_);
  };
  take_queries(item);
  if (queries_.empty()) return;
  pack_panels();

  for (int turn = item.first_turn; turn < item.last_turn; ++turn) {
    if (ties_.are_many(equal_scores_, list)) ties_.find_surplus(item.list);
    const int first = first_row(turn);
    const int count =
        load_tile(list, ties_.surplus(item.list), first, std::min(tile_rows_, list.size - first));
    if (count == 0) continue;
    prefetch_tile(list, first_row(turn + 1));

    const Tile tile{line_aligned(tile_words_.data()), multipliers_.data(), biases_.data(), count,
                    batch_.row_words()};
    for (const Panel& panel : panels_) {
      const int passed = estimator_(tile, panel, passers_.data());
      for (const Passer& passer : std::span(passers_).first(passed)) {
        const std::int64_t place = panel.least - least_.data() + passer.lane;
        if (passer.row < count && place < std::ssize(queries_)) hold(item.list, place, passer);
      }
    }
  }
  for (std::int64_t place = 0; place < std::ssize(queries_); ++place) {
    if (pending_[place].count > 0) offer_pending(item.list, place);
  }
}

void Scanner::take_queries(const WorkItem& item) {
  queries_.clear();
  for (const int query : item.queries) {
    if (!batch_.ties_with_all(query)) {
      queries_.push_back(query);
    } else if (item.first_turn == 0) {
      shortlists_.offer(query, item.list, ties_.first_rows(item.list));
    }
  }
  pending_.resize(std::max(pending_.size(), queries_.size()));
  equal_scores_ = 0;
}

void Scanner::pack_panels() {
  const int count = static_cast<int>(queries_.size());
  const int vector = batch_.loops().lanes;
  const std::int64_t row_words = batch_.row_words();
  const bool alone = !batch_.in_bytes() && count <= vector / 4;
  const int places = alone ? count : round_up(count, vector);
  panel_words_.resize(std::max<std::size_t>(panel_words_.size(), places * row_words + line_words));
  starts_.resize(places);
  least_.assign(places, INFINITY);
  panels_.clear();
  for (int first = 0; first < places; first += panels_.back().lanes) {
    const int lanes = alone ? 1 : std::min(2 * vector, places - first);
    std::uint32_t* words = line_aligned(panel_words_.data()) + first * row_words;
    panels_.push_back({words, &starts_[first], &least_[first], lanes});
    for (int lane = 0; lane < lanes; ++lane) {
      // Spare lanes repeat the last query. Their bound is infinite, and `scan` ignores them.
      const int query = queries_[std::min(first + lane, count - 1)];
      const std::uint32_t* own = batch_.words(query);
      for (std::int64_t word = 0; word < row_words; ++word) words[word * lanes + lane] = own[word];
      starts_[first + lane] = batch_.start(query);
      if (first + lane < count) least_[first + lane] = shortlists_.least(query);
    }
  }
}

int Scanner::load_tile(const List& list, const std::uint8_t* surplus, int first, int entries) {
  int count = 0;
  if (list.is_plain() && surplus == nullptr) {
    count = entries;
    std::iota(places_.begin(), places_.begin() + count, first);
    load_rows(list, 0, count);
  } else {
    for (int i = first; i < first + entries; ++i) {
      places_[count] = list.place_of(i);
      count += static_cast<int>(places_[count] >= 0 && (surplus == nullptr || surplus[i] == 0));
    }
    for (int i = 0; i < count; ++i) load_rows(list, i, 1);
  }
  for (int i = 0; i < count; ++i) {
    biases_[i] = extents_[i] == INFINITY ? INFINITY : batch_.margins().high * extents_[i];
  }
  std::fill(biases_.begin() + count, biases_.end(), -INFINITY);
  return count;
}

void Scanner::load_rows(const List& list, int at, int count) {
  const Lists& lists = batch_.lists();
  const int first = places_[at];
  const int width = batch_.row_words();
  const std::byte* rows = list.rows + first * lists.stride();
  std::uint32_t* words = line_aligned(tile_words_.data()) + at * width;
  if (batch_.in_bytes()) {
    std::transform(rows, rows + count * lists.stride(), reinterpret_cast<std::byte*>(words),
                   [](std::byte value) { return value ^ std::byte{0x80}; });
    if (list.multipliers != nullptr)
      std::copy_n(list.multipliers + first, count, &multipliers_[at]);
    if (list.norms != nullptr) std::copy_n(list.norms + first, count, &extents_[at]);
    return;
  }
  for (int i = 0; i < count; ++i) {
    batch_.loops().to_frame(
        row_at(lists, list, first + i, framed_.data()), lists.decoded_element(), width,
        list.multipliers == nullptr ? lists.frame.scale : list.multipliers[first + i],
        lists.frame.offsets, framed_.data());
    std::memcpy(words + i * width, framed_.data(), width * sizeof(float));
  }
  std::copy_n(list.extents + first, count, &extents_[at]);
}

void Scanner::prefetch_tile(const List& list, int first) const {
  const std::int64_t stride = batch_.lists().stride();
  const auto prefetch = [&](int place, std::int64_t bytes) {
    for (std::int64_t at = 0; at < bytes; at += 64) {
      __builtin_prefetch(list.rows + place * stride + at, 0, 2);
    }
  };
  const int count = std::min(tile_rows_, list.size - first);
  if (list.allowed_places == nullptr) return prefetch(first, count * stride);
  for (const int place : std::span(list.allowed_places + first, count)) prefetch(place, stride);
}

void Scanner::hold(int list, std::int64_t place, const Passer& passer) {
  const float extent = extents_[passer.row];
  const float best = extent == INFINITY ? INFINITY : passer.score;
  Pending& pending = pending_[place];
  equal_scores_ += static_cast<int>(std::exchange(pending.last_score, best) == best);
  pending.offers[pending.count] = {best, batch_.margins().worst(best, extent), places_[passer.row]};
  pending.count += static_cast<int>(!(best < least_[place]));
  if (pending.count == std::ssize(pending.offers)) offer_pending(list, place);
}

void Scanner::offer_pending(int list, std::int64_t place) {
  Pending& pending = pending_[place];
  const int query = queries_[place];
  shortlists_.offer(query, list, std::span(pending.offers).first(std::exchange(pending.count, 0)));
  least_[place] = shortlists_.least(query);
}

}  // namespace halfnn::kernels::cpu
