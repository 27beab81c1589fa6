#include "cpu/matcher.hpp"

#include <algorithm>
#include <vector>

#include "kernels/host/parallel.hpp"

namespace halfnn::kernels::cpu {

MatchCosts CpuMatcher::match_costs(const Lists& lists) const {
  const bool in_bytes = is_integral(lists.decoded_element());
  const double column_cost = in_bytes ? loops_.bits.byte_cost : loops_.bits.float_cost;
  const auto decoded_bytes = static_cast<double>(lists.dim * size_of(lists.decoded_element()));
  return {.call = 2000,
          .byte = 0.07,
          .product = padded_dim(lists.dim) * column_cost,
          .test = 8,
          .distance = 40 + (in_bytes ? 0.05 : 0.17) * decoded_bytes,
          .skips_rows = true,
          .gathered_bytes = std::int64_t{64} << 20};
}

void CpuMatcher::gather_runs(const Lists& from, const Conditions& conditions,
                             std::span<const Run> runs, std::span<List> to) {
  struct Copy {
    std::int64_t address;
    std::int32_t list;
    std::int32_t at;
  };
  std::vector<Copy> copies;
  for (const Run& run : runs) {
    for (int i = 0; i < run.count; ++i) {
      const std::int64_t address = conditions.match(run, i).address;
      if (address >= 0) copies.push_back({address, run.query, to[run.query].size++});
    }
  }
  const std::int64_t stride = from.stride();
  parallel_for(threads_, std::ssize(copies), 4096, [&](std::int64_t first, std::int64_t last) {
    for (const Copy& copy : std::span(copies).subspan(first, last - first)) {
      const Move move{from.table[list_in(copy.address)], to[copy.list], copy.at};
      const int place = place_in(copy.address);
      std::copy_n(move.from.rows + place * stride, stride, move.to.rows + copy.at * stride);
      move.copy_terms(place, 0);
    }
  });
}

void CpuMatcher::survey(const Lists& lists, const Conditions& conditions,
                        std::span<const std::int32_t> near, int each, int most_each,
                        std::span<Surveyed> found) {
  parallel_for(threads_, std::ssize(found), 512, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t pair = first; pair < last; ++pair) {
      const List& list = lists.table[near[pair]];
      found[pair] = {};
      for (int i = 0; i < std::min(most_each, list.size); ++i)
        found[pair] += survey_entry(list, conditions, pair / each, i, most_each);
    }
  });
}

void CpuMatcher::take_pieces(const std::byte* from, std::span<const std::int64_t> numbers,
                             std::int64_t bytes, std::byte* to) {
  for (const std::int64_t number : numbers) to = std::copy_n(from + number * bytes, bytes, to);
}

}  // namespace halfnn::kernels::cpu
