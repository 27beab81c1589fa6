#include "cpu/score.hpp"

#include <algorithm>
#include <array>

namespace halfnn::kernels::cpu {
namespace {

/// Sets each of `minima` to the lowest of a disjoint group of scores.
void group_minima(std::span<const float> scores, std::span<float> minima) {
  std::ranges::fill(minima, INFINITY);
  for (std::size_t first = 0; first < scores.size(); first += minima.size()) {
    const std::size_t count = std::min(minima.size(), scores.size() - first);
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      const float score = scores[first + i];
      const float minimum = minima[i];
      minima[i] = score < minimum ? score : minimum;
    }
  }
}

/// Writes each bit of a packed vector as a float. `spare` has room for its bytes.
void unpack(const std::byte* vector, Element element, std::span<std::byte> spare, float* to) {
  const auto bytes = static_cast<int>(spare.size());
  narrow_to_bytes(vector, element, bytes, spare.data());
  for (int d = 0; d < 8 * bytes; ++d) to[d] = static_cast<float>(bit_of(spare.data(), d));
}

}  // namespace

void for_each_scored(const InnerLoops& loops, CentroidTable table, const Scored& vectors,
                     std::int64_t first, std::int64_t last, const ScoreVisitor& visitor) {
  const Frame& frame = table.frame;
  if (!vectors.are_queries) table.biases = nullptr;
  constexpr int fewest_for_widening = 24;
  // A block has enough vectors to repay widening the table, and few enough for their scores to stay
  // in cache.
  const std::int64_t block = std::min<std::int64_t>(128, round_up(last - first, query_block));
  const int width = padded_dim(table.dim);
  ArenaVector<float> values(width);
  ArenaVector<std::byte> bytes(frame.metric == Metric::hamming ? table.dim / 8 : 0);
  ArenaVector<float> framed(block * width);
  const ArenaArray<float> scores(block * table.pitch());

  for (; first < last; first += block) {
    const auto count = static_cast<int>(std::min(block, last - first));
    for (std::int64_t i = 0; i < count; ++i) {
      const std::byte* vector = vectors.data + (first + i) * vectors.stride;
      if (frame.metric == Metric::hamming) {
        unpack(vector, vectors.element, bytes, &framed[i * width]);
        continue;
      }
      widen(vector, vectors.element, table.dim, values.data());
      const double squares =
          frame.metric == Metric::l2 ? 0 : loops.squares_of(values.data(), width);
      loops.to_frame(
          reinterpret_cast<const std::byte*>(values.data()), Element::f32, width,
          vectors.are_queries ? frame.query_multiplier(squares) : frame.row_multiplier(squares),
          vectors.are_queries ? frame.query_offsets : frame.offsets, &framed[i * width]);
    }
    if (count < fewest_for_widening) {
      loops.few->score_centroids(framed.data(), count, table, scores.data());
    } else {
      loops.score_centroids(framed.data(), round_up(count, query_block), table, scores.data());
    }
    for (std::int64_t i = 0; i < count; ++i) {
      visitor(first + i, &framed[i * width], std::span(&scores[i * table.pitch()], table.count));
    }
  }
}

int nearest_list(std::span<const float> scores) {
  std::array<float, 32> minima{};
  group_minima(scores, minima);
  const float lowest = std::ranges::min(minima);
  std::size_t nearest = scores.size() - 1;
  for (std::size_t group = 0; group < minima.size(); ++group) {
    if (minima[group] != lowest) continue;
    for (std::size_t list = group; list < nearest; list += minima.size()) {
      if (scores[list] == lowest) nearest = list;
    }
  }
  return static_cast<int>(nearest);
}

void nearest_lists(std::span<const float> scores, int wanted, ArenaVector<std::uint64_t>& keys) {
  // The limit is the `wanted`-th lowest minimum of disjoint groups. So at least `wanted` lists
  // score within it, and usually few more.
  ArenaVector<float> minima(round_up(2 * wanted, 16));
  group_minima(scores, minima);
  std::nth_element(minima.begin(), minima.begin() + wanted - 1, minima.end());
  const float limit = minima[wanted - 1];
  keys.clear();
  for (int list = 0; list < std::ssize(scores); ++list) {
    if (scores[list] <= limit) keys.push_back(probe_key(ordered_bits(scores[list]), list));
  }
  std::nth_element(keys.begin(), keys.begin() + wanted - 1, keys.end());
  keys.resize(wanted);
}

}  // namespace halfnn::kernels::cpu
