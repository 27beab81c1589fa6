// Finds and counts the records of a segment whose values in one column lie in an interval.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace halfnn::engine {

/// Writes the positions of the values in the order of the values. Equal values keep their order.
void sort_positions(std::span<const std::int64_t> values, std::span<std::int32_t> positions);

class ValueOrder {
 public:
  /// `order` is what `sort_positions` gives for the values, of which there is at least one.
  ValueOrder(std::span<const std::int64_t> values, std::span<const std::int32_t> order);

  /// The first position in the order, and the number, of the values from `low` to `high`.
  std::pair<std::int32_t, std::int32_t> between(std::int64_t low, std::int64_t high) const;

  /// The value at a position in the order.
  std::int64_t value_at(std::int64_t position) const;

  /// The share of the values that are at most `bound`, to within a 64th. It takes a few
  /// nanoseconds, whatever their number.
  float share_up_to(std::int64_t bound) const {
    // The bounds of a batch are in no order, so a branch here would seldom be predicted.
    std::int64_t passed = 0;
    for (std::int64_t step = quantile_count / 2; step > 0; step /= 2)
      passed += step & -static_cast<std::int64_t>(quantiles_[passed + step - 1] <= bound);
    passed += static_cast<std::int64_t>(quantiles_[passed] <= bound);
    return static_cast<float>(passed) / quantile_count;
  }

  std::int64_t memory_bytes() const { return 12 * std::ssize(distinct_); }

 private:
  static constexpr int quantile_count = 64;

  std::vector<std::int64_t> distinct_;
  /// The number of values below each distinct one, followed by the number of all.
  std::vector<std::int32_t> starts_;
  std::array<std::int64_t, quantile_count> quantiles_{};
};

}  // namespace halfnn::engine
