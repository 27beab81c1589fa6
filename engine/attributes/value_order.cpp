#include "attributes/value_order.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/conditions.hpp"

namespace halfnn::engine {

// This is a radix sort of only as many digits as the values span. Most attributes have few distinct
// values, and take a single pass.
void sort_positions(std::span<const std::int64_t> values, std::span<std::int32_t> positions) {
  constexpr unsigned digit_bits = 11;
  constexpr std::size_t fewest_for_digits = 512;
  std::iota(positions.begin(), positions.end(), 0);
  if (std::ranges::is_sorted(values)) return;
  if (values.size() < fewest_for_digits) {
    std::ranges::stable_sort(positions, {}, [&](std::int32_t at) { return values[at]; });
    return;
  }
  std::int64_t lowest = INT64_MAX;
  for (const std::int64_t value : values)
    lowest = value == kernels::missing_value ? lowest : std::min(lowest, value);
  const auto key_of = [&](std::int64_t value) -> std::uint64_t {
    if (value == kernels::missing_value) return 0;
    return static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(lowest) + 1;
  };
  const std::uint64_t highest = key_of(std::ranges::max(values));

  std::vector<std::int32_t> spare(positions.size());
  std::span<std::int32_t> from = positions;
  std::span<std::int32_t> to = spare;
  for (unsigned shift = 0; shift < 64 && highest >> shift != 0; shift += digit_bits) {
    const auto digit = [&](std::int64_t value) {
      return key_of(value) >> shift & ((1U << digit_bits) - 1);
    };
    std::array<std::int32_t, 1U << digit_bits> starts{};
    for (const std::int64_t value : values) ++starts[digit(value)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
    for (const std::int32_t at : from) to[starts[digit(values[at])]++] = at;
    std::swap(from, to);
  }
  if (from.data() != positions.data()) std::ranges::copy(from, positions.begin());
}

ValueOrder::ValueOrder(std::span<const std::int64_t> values, std::span<const std::int32_t> order) {
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::int64_t value = values[order[i]];
    if (!distinct_.empty() && distinct_.back() == value) continue;
    distinct_.push_back(value);
    starts_.push_back(static_cast<std::int32_t>(i));
  }
  starts_.push_back(static_cast<std::int32_t>(order.size()));
  distinct_.shrink_to_fit();
  starts_.shrink_to_fit();
  for (std::size_t i = 0; i < quantiles_.size(); ++i)
    quantiles_[i] = values[order[(2 * i + 1) * order.size() / (2 * quantiles_.size())]];
}

std::pair<std::int32_t, std::int32_t> ValueOrder::between(std::int64_t low,
                                                          std::int64_t high) const {
  const auto first = std::ranges::lower_bound(distinct_, low);
  // Most intervals are short, so their ends are sought close to their starts.
  std::int64_t reach = 1;
  while (reach < distinct_.end() - first && first[reach] <= high) reach *= 4;
  const auto end = std::upper_bound(first, first + std::min(reach, distinct_.end() - first), high);
  const std::int32_t start = starts_[first - distinct_.begin()];
  return {start, starts_[end - distinct_.begin()] - start};
}

std::int64_t ValueOrder::value_at(std::int64_t position) const {
  return distinct_[std::ranges::upper_bound(starts_, position) - starts_.begin() - 1];
}

}  // namespace halfnn::engine
