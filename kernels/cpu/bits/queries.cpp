#include "cpu/bits/queries.hpp"

#include "cpu/bits/rotation.hpp"

namespace halfnn::kernels::cpu {
namespace {

/// Queries for bit codes. Each is rounded anew for each centroid, so that its error is in
/// proportion to its distance from there.
class RotatedQueries final : public BitQueries {
 public:
  RotatedQueries(const SearchTask& task, const InnerLoops& loops)
      : code_(task.lists.encoding.bit_code()),
        ranking_(task.ranking(task.lists)),
        loops_(loops.bits),
        rotated_(task.queries.count * code_.width),
        zeros_(code_.width),
        levels_(code_.width) {
    Rotator rotator(task.lists, loops);
    for (std::int64_t q = 0; q < task.queries.count; ++q)
      rotator.query(task.queries.row(q), task.queries.element, &rotated_[q * code_.width]);
  }

  /// For a query q and a row c + r, the squared distance is |q - c|^2 + |r|^2 - 2 (q - c).r, and
  /// the negated product is -q.c - q.r. Only the last term of each is estimated.
  BitQuery prepare(std::int64_t query, int list, std::uint8_t* tables) override {
    const float* rotated = &rotated_[query * code_.width];
    const float* centre = code_.centre_of(list);
    const bool is_product = ranking_.metric == Metric::ip;
    const Rounded rounded = loops_.round_to_levels(rotated, is_product ? zeros_.data() : centre,
                                                   code_.width, query_bits, levels_.data());
    loops_.fill_tables(levels_.data(), code_.width, tables);
    if (!is_product) return {tables, rounded.squares, 2 * rounded.gain, 0};
    float product = 0;
#pragma omp simd reduction(+ : product) simdlen(16)
    for (int d = 0; d < code_.width; ++d) product += rotated[d] * centre[d];
    return {tables, -product, rounded.gain, 0};
  }

  float reported(float estimate) const override {
    return ranking_.distance({}, ordered_bits(estimate + 0.0F));
  }

 private:
  const BitCode& code_;
  Ranking ranking_;
  const BitLoops& loops_;
  ArenaVector<float> rotated_;
  ArenaVector<float> zeros_;
  ArenaVector<std::uint8_t> levels_;
};

/// Queries under hamming. Their bits become the two middle levels, so each column adds a quarter to
/// the product if it agrees with the row's, and takes a quarter away if not. The estimate is then
/// the exact number of columns that differ.
class PackedQueries final : public BitQueries {
 public:
  PackedQueries(const SearchTask& task, const InnerLoops& loops)
      : width_(task.lists.planes().width),
        ranking_(task.ranking(task.lists)),
        loops_(loops.bits),
        levels_(task.queries.count * width_) {
    constexpr int below_middle = (1 << (query_bits - 1)) - 1;
    ArenaVector<std::byte> bytes(width_ / 8);
    for (std::int64_t q = 0; q < task.queries.count; ++q) {
      narrow_to_bytes(task.queries.row(q), task.queries.element, task.queries.dim, bytes.data());
      for (int d = 0; d < width_; ++d)
        levels_[q * width_ + d] = static_cast<std::uint8_t>(below_middle + bit_of(bytes.data(), d));
    }
  }

  BitQuery prepare(std::int64_t query, int /*list*/, std::uint8_t* tables) override {
    loops_.fill_tables(&levels_[query * width_], width_, tables);
    return {tables, static_cast<float>(width_) / 2, 2, 0};
  }

  float reported(float estimate) const override {
    return ranking_.distance({.in_integers = true}, static_cast<std::uint32_t>(estimate));
  }

 private:
  int width_;
  Ranking ranking_;
  const BitLoops& loops_;
  ArenaVector<std::uint8_t> levels_;
};

}  // namespace

std::unique_ptr<BitQueries> BitQueries::of(const SearchTask& task, const InnerLoops& loops) {
  if (task.lists.frame.metric == Metric::hamming)
    return std::make_unique<PackedQueries>(task, loops);
  return std::make_unique<RotatedQueries>(task, loops);
}

}  // namespace halfnn::kernels::cpu
