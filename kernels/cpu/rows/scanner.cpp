#include "cpu/rows/scanner.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cpu/rows/admission.hpp"

namespace halfnn::kernels::cpu {
namespace {

/// The loops read the biases of at most this many rows past the end of a tile.
constexpr int tile_padding = std::max(row_block, placed_block);

/// Returns a step whose multiples, modulo `count`, visit each place once and land far apart. In
/// that order the bound tightens early even where rows are sorted from farthest to nearest.
std::int64_t scattering_step(std::int64_t count) {
  std::int64_t step = count * 618 / 1000;
  while (std::gcd(step, count) > 1) ++step;
  return step;
}

/// Cuts the numbers below `count` into equal runs, and writes the value of one from each in turn.
template <int Streams, class T, class Value>
void take_in_turns(int count, T* __restrict to, const Value& value) {
  const int run = count / Streams;
  for (std::int64_t i = 0; i < run; ++i) {
    for (int stream = 0; stream < Streams; ++stream)
      to[i * Streams + stream] = value(stream * run + static_cast<int>(i));
  }
  for (int i = run * Streams; i < count; ++i) to[i] = value(i);
}

}  // namespace

Scanner::Scanner(const Batch& batch, Shortlists& shortlists, Ties& ties)
    : batch_(batch),
      shortlists_(shortlists),
      ties_(ties),
      pending_(batch.item_queries()),
      least_(round_up(batch.item_queries(), batch.loops().lanes)),
      places_(std::max(Panels::tile_rows(batch), InPlace::tile_rows(batch))),
      extents_(places_.size()),
      biases_(places_.size() + tile_padding) {
  queries_.reserve(batch.item_queries());
}

void Scanner::scan(const WorkItem& item) {
  take_queries(item);
  if (queries_.empty()) return;
  TileEstimator& estimator = estimator_for(item);
  estimator.take_queries(queries_, least_.data());

  const List& list = batch_.lists().table[item.list];
  const int tile_rows = estimator.tile_rows();
  const std::int64_t tiles = ceil_div(list.size, tile_rows);
  const std::int64_t step = scattering_step(tiles);
  const auto first_row = [&](int turn) {
    return static_cast<int>(turn * step % tiles * tile_rows);
  };
  for (int turn = item.first_turn; turn < item.last_turn; ++turn) {
    if (ties_.are_many(equal_scores_, list)) ties_.find_surplus(item.list);
    const int first = first_row(turn);
    const int entries = std::min(tile_rows, list.size - first);
    const std::uint8_t* surplus = ties_.surplus(item.list);
    const RowTile tile = item.in_place ? tile_of<InPlace::streams>(list, surplus, first, entries)
                                       : tile_of<1>(list, surplus, first, entries);
    if (tile.places.empty()) continue;
    const int next = first_row(turn + 1);
    if (!tests_first_)
      prefetch_tile(list, next, std::min(tile_rows, list.size - next), item.in_place);
    for (const Passer& passer : estimator.estimate(tile)) {
      if (passer.row < tile.places.size() && passer.lane < queries_.size()) hold(item.list, passer);
    }
  }
  for (std::int64_t place = 0; place < std::ssize(queries_); ++place) {
    if (pending_[place].count > 0) offer_pending(item.list, place);
  }
}

TileEstimator& Scanner::estimator_for(const WorkItem& item) {
  if (item.in_place) return in_place_ ? *in_place_ : in_place_.emplace(batch_);
  return panels_ ? *panels_ : panels_.emplace(batch_);
}

void Scanner::take_queries(const WorkItem& item) {
  queries_.clear();
  for (const int query : item.queries) {
    if (!batch_.ties_with_all(query)) {
      least_[queries_.size()] = shortlists_.least(query);
      queries_.push_back(query);
    } else if (item.first_turn == 0) {
      shortlists_.offer(query, item.list, ties_.first_rows(item.list));
    }
  }
  std::fill(least_.begin() + std::ssize(queries_),
            least_.begin() + round_up(std::ssize(queries_), batch_.loops().lanes), INFINITY);
  equal_scores_ = 0;
  // A test costs about as much as reading this many bytes.
  constexpr float bytes_per_test = 80;
  const Conditions& conditions = batch_.conditions();
  tests_first_ =
      conditions.exist() && queries_.size() == 1 &&
      (1 - conditions.share) * static_cast<float>(batch_.lists().stride()) > bytes_per_test;
}

template <int Streams>
RowTile Scanner::tile_of(const List& list, const std::uint8_t* surplus, int first, int entries) {
  const bool has_no_gaps = list.is_plain() && surplus == nullptr;
  const bool is_whole = has_no_gaps && !tests_first_;
  int* const places = places_.data();
  take_in_turns<Streams>(entries, places, [=](int i) { return first + i; });
  int count = has_no_gaps ? entries : 0;
  for (int i = 0; !has_no_gaps && i < entries; ++i) {
    const int entry = places[i];
    places[count] = list.place_of(entry);
    count += static_cast<int>(places[count] >= 0 && (surplus == nullptr || surplus[entry] == 0));
  }
  if (tests_first_)
    count =
        keep_admitted(batch_.conditions(), queries_.front(), list.ids, std::span(places, count));
  float* const extents = extents_.data();
  const auto gather_extents = [&](const auto* terms) {
    if (is_whole) {
      take_in_turns<Streams>(count, extents,
                             [own = terms + first](int i) { return static_cast<float>(own[i]); });
    }
    for (int i = 0; !is_whole && i < count; ++i) extents[i] = static_cast<float>(terms[places[i]]);
  };
  if (!batch_.in_bytes()) gather_extents(list.extents);
  if (batch_.in_bytes() && list.norms != nullptr) gather_extents(list.norms);
  const float high = batch_.margins().high;
  float* biases = biases_.data();
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    const float factor = extents[i] == INFINITY ? 1 : high;
    biases[i] = extents[i] * factor;
  }
  std::fill_n(biases_.begin() + count, tile_padding, -INFINITY);
  return {list, std::span(places_).first(count), is_whole && Streams == 1, biases_.data()};
}

// InPlace goes on to prefetch as it reads, and so needs only the start of each of its runs.
void Scanner::prefetch_tile(const List& list, int first, int entries, bool in_place) const {
  const std::int64_t stride = batch_.lists().stride();
  const int runs = in_place ? InPlace::streams : 1;
  const auto rows =
      static_cast<int>(in_place ? ceil_div(std::int64_t{InPlace::lead_bytes}, stride) : entries);
  for (int run = 0; run < runs; ++run) {
    const int start = first + run * (entries / runs);
    for (int i = start; i < std::min(start + rows, first + entries); ++i) {
      const int place = list.allowed_places == nullptr ? i : list.allowed_places[i];
      prefetch_bytes(list.rows + place * stride, stride);
    }
  }
  if (list.allowed_places != nullptr) return;
  const auto prefetch_terms = [&](const auto* terms) {
    if (terms != nullptr) prefetch_bytes(terms + first, entries * std::int64_t{sizeof *terms});
  };
  batch_.in_bytes() ? prefetch_terms(list.norms) : prefetch_terms(list.extents);
  prefetch_terms(list.multipliers);
}

void Scanner::hold(int list, const Passer& passer) {
  const Conditions& conditions = batch_.conditions();
  if (conditions.exist() && !tests_first_ &&
      !conditions.admit(queries_[passer.lane],
                        batch_.lists().table[list].ids[places_[passer.row]])) {
    return;
  }
  const float extent = extents_[passer.row];
  const float best = extent == INFINITY ? INFINITY : passer.score;
  Pending& pending = pending_[passer.lane];
  equal_scores_ += static_cast<int>(std::exchange(pending.last_score, best) == best);
  pending.offers[pending.count] = {best, batch_.margins().worst(best, extent), places_[passer.row]};
  pending.count += static_cast<int>(!(best < least_[passer.lane]));
  if (pending.count == std::ssize(pending.offers)) offer_pending(list, passer.lane);
}

void Scanner::offer_pending(int list, std::int64_t place) {
  Pending& pending = pending_[place];
  const int query = queries_[place];
  shortlists_.offer(query, list, std::span(pending.offers).first(std::exchange(pending.count, 0)));
  least_[place] = shortlists_.least(query);
}

}  // namespace halfnn::kernels::cpu
