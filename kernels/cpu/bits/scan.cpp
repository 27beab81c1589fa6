// The scan goes list by list. It transposes a stretch of codes that fits the second-level cache,
// and passes all the list's queries over it, a few at a time.
#include "cpu/bits/scan.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "cpu/bits/codes.hpp"
#include "cpu/bits/nearest_codes.hpp"
#include "cpu/bits/queries.hpp"

namespace halfnn::kernels::cpu {
namespace {

/// Uninitialised bytes that start on a cache line.
class Lines {
 public:
  explicit Lines(std::int64_t bytes)
      : bytes_(std::make_unique_for_overwrite<std::uint8_t[]>(bytes + line_bytes)) {}

  std::uint8_t* data() const { return line_aligned(bytes_.get()); }

 private:
  std::unique_ptr<std::uint8_t[]> bytes_;
};

/// Some live codes of one centroid, gathered into tiles.
class Stretch {
 public:
  Stretch(const SearchTask& task, const BitLoops& loops)
      : lists_(task.lists),
        code_(planes_of(lists_)),
        loops_(loops),
        by_address_(task.output.form == OutputForm::addresses),
        capacity_(capacity_for(lists_)),
        codes_(capacity_),
        names_(capacity_),
        gains_(capacity_),
        biases_(capacity_),
        nibbles_(std::int64_t{capacity_} * 2 * code_.tail_offset()) {}

  int size() const { return size_; }
  bool is_full() const { return size_ == capacity_; }
  std::int64_t name(int i) const { return names_[i]; }
  void clear() { size_ = 0; }

  /// Adds the entries of a list from `first` on, until it is full. Returns the next entry.
  int add(int number, int first) {
    const List& list = lists_.table[number];
    const std::int64_t stride = lists_.stride();
    const bool has_tail = lists_.frame.metric != Metric::hamming;
    const bool has_bias = lists_.frame.metric != Metric::ip;
    for (; first < list.size && !is_full(); ++first) {
      const int place = list.place_of(first);
      if (place < 0) continue;
      codes_[size_] = list.rows + place * stride;
      __builtin_prefetch(codes_[size_] + 32 * stride);
      const BitCode::Tail tail = has_tail ? tail_of(code_, codes_[size_]) : BitCode::Tail{1, 0, 0};
      names_[size_] = by_address_ ? address_of(number, place) : list.ids[place];
      gains_[size_] = tail.gain;
      biases_[size_++] = has_bias ? tail.squares : 0;
    }
    return first;
  }

  void transpose() {
    for (int i = size_; i < round_up(size_, loops_.tile_codes); ++i) {
      codes_[i] = codes_[0];
      gains_[i] = 0;
      biases_[i] = INFINITY;
    }
    for (int first = 0; first < size_; first += loops_.tile_codes)
      loops_.transpose(&codes_[first], code_.tail_offset(), nibbles_at(first));
  }

  /// The tiles of up to `most_bit_codes` codes, from `first` on.
  BitTiles tiles_from(int first) const {
    return {nibbles_at(first), &gains_[first],
            &biases_[first],   ceil_div(std::min(most_bit_codes, size_ - first), loops_.tile_codes),
            code_.width,       code_.bits};
  }

 private:
  static int capacity_for(const Lists& lists) {
    constexpr int cached_bytes = 256 << 10;
    const int cached = cached_bytes / (2 * planes_of(lists).tail_offset() + 24);
    return round_up(static_cast<int>(std::clamp<std::int64_t>(2LL * lists.longest, 1, cached)),
                    most_bit_codes);
  }

  std::uint8_t* nibbles_at(std::int64_t first) const {
    return nibbles_.data() + first * 2 * code_.tail_offset();
  }

  const Lists& lists_;
  BitCode code_;
  const BitLoops& loops_;
  bool by_address_;
  int capacity_;
  int size_ = 0;
  std::vector<const std::byte*> codes_;
  std::vector<std::int64_t> names_;
  std::vector<float> gains_;
  std::vector<float> biases_;
  Lines nibbles_;
};

class BitScan {
 public:
  BitScan(const SearchTask& task, const InnerLoops& loops)
      : task_(task),
        loops_(loops.bits),
        table_bytes_(4 * planes_of(task.lists).width),
        queries_(BitQueries::of(task, loops)),
        estimates_(task.queries.count * NearestCodes::capacity_for(task.k)),
        names_(estimates_.size()),
        stretch_(task, loops_),
        tables_(most_bit_queries * table_bytes_) {
    nearest_.reserve(task.queries.count);
    for (std::int64_t q = 0; q < task.queries.count; ++q) {
      const std::int64_t first = q * NearestCodes::capacity_for(task.k);
      nearest_.emplace_back(task.k, &estimates_[first], &names_[first]);
    }
  }

  /// Scans the lists `first`, `first + step` and so on, which all belong to one centroid.
  void scan_lists(int first, int step, std::span<const std::int32_t> queries) {
    const int list = task_.lists.table[first].number;
    for (int number = first; number < task_.lists.count; number += step) {
      for (int entry = 0; entry < task_.lists.table[number].size;) {
        entry = stretch_.add(number, entry);
        if (stretch_.is_full()) scan_stretch(list, queries);
      }
    }
    if (stretch_.size() > 0) scan_stretch(list, queries);
  }

  std::int64_t finish() {
    std::vector<NearestCodes::Hit> hits;
    std::int64_t offered = 0;
    std::int64_t at = 0;
    for (NearestCodes& nearest : nearest_) {
      nearest.finish(hits);
      offered += nearest.offered();
      for (int i = 0; i < task_.k; ++i, ++at) {
        const bool found = i < std::ssize(hits);
        task_.output.ids[at] = found ? hits[i].second : -1;
        task_.output.distances[at] = found ? queries_->reported(hits[i].first) : INFINITY;
      }
    }
    return offered;
  }

 private:
  void scan_stretch(int list, std::span<const std::int32_t> queries) {
    stretch_.transpose();
    for (std::size_t first = 0; first < queries.size(); first += most_bit_queries) {
      scan_for(list, queries.subspan(
                         first, std::min<std::size_t>(most_bit_queries, queries.size() - first)));
    }
    stretch_.clear();
  }

  void scan_for(int list, std::span<const std::int32_t> queries) {
    const auto count = static_cast<int>(queries.size());
    std::array<BitQuery, most_bit_queries> prepared{};
    for (int i = 0; i < count; ++i)
      prepared[i] = queries_->prepare(queries[i], list, tables_.data() + i * table_bytes_);
    for (int first = 0; first < stretch_.size(); first += most_bit_codes) {
      for (int i = 0; i < count; ++i) prepared[i].limit = nearest_[queries[i]].limit();
      const int passed =
          loops_.estimate(stretch_.tiles_from(first), prepared.data(), count, passers_.data());
      for (const Passer& passer : std::span(passers_).first(passed))
        nearest_[queries[passer.lane]].offer(passer.score, stretch_.name(first + passer.row));
    }
  }

  const SearchTask& task_;
  const BitLoops& loops_;
  int table_bytes_;
  std::unique_ptr<BitQueries> queries_;
  std::vector<float> estimates_;
  std::vector<std::int64_t> names_;
  std::vector<NearestCodes> nearest_;
  Stretch stretch_;
  Lines tables_;
  std::array<Passer, most_bit_queries * most_bit_codes> passers_{};
};

}  // namespace

std::int64_t most_bit_queries_for(const SearchTask& task) {
  constexpr std::int64_t scratch_bytes = 8 << 20;
  const std::int64_t bytes_each = 12 * NearestCodes::capacity_for(task.k) +
                                  4 * planes_of(task.lists).width +
                                  (task.probes_all() ? 0 : 8 * task.probes());
  constexpr double most_codes = 1 << 28;
  const auto soon_done =
      static_cast<std::int64_t>(most_codes / (1 + task.probes() * task.lists.mean_size()));
  return std::max<std::int64_t>(4 * most_bit_queries,
                                std::min(scratch_bytes / bytes_each, soon_done));
}

std::int64_t scan_bits(const SearchTask& task, const Visitors& visitors, const InnerLoops& loops) {
  BitScan scan(task, loops);
  // A probe of a centroid takes in its second list, but lists that the caller names stand alone.
  const int step = task.nearest() != nullptr ? task.nearest()->centroids.count : task.lists.count;
  for (int list = 0; list < step; ++list) {
    if (!visitors.of(list).empty()) scan.scan_lists(list, step, visitors.of(list));
  }
  return scan.finish();
}

}  // namespace halfnn::kernels::cpu
