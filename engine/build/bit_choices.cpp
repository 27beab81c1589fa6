#include "build/bit_choices.hpp"

#include <algorithm>

#include "build/choices.hpp"
#include "kernels/bits/coder.hpp"

namespace halfnn::engine {
namespace {

/// Whether the codes, with their ids and their centroids, add little to the memory of the
/// originals.
bool is_affordable(const BitParameters& bits, const kernels::Lists& originals, std::int64_t rows,
                   std::int64_t lists) {
  const kernels::BitCode code = bits.shape(originals.dim);
  const double share = is_integral(originals.decoded_element()) ? 0.35 : 0.12;
  // A code has an id, and on a GPU a bias.
  const std::int64_t each_code = code.code_bytes() + 12;
  const std::int64_t each_list =
      4 * code.width + bits.copies() * std::int64_t{sizeof(kernels::List)};
  const std::int64_t added =
      rows * bits.copies() * each_code + (bits.automatic ? lists * each_list : 0);
  return static_cast<double>(added) <= share * static_cast<double>(rows * entry_bytes(originals));
}

}  // namespace

bool wants_second_lists(const BitParameters& bits, const kernels::Lists& originals,
                        std::int64_t rows, std::int64_t lists) {
  // In a few long lists, a row that has moved would be slow to find from its second code.
  constexpr int fewest_lists = 8;
  BitParameters twice = bits;
  twice.second_lists = true;
  return lists >= fewest_lists && 4 * lists >= default_lists(rows, false) &&
         is_affordable(twice, originals, rows, lists);
}

std::optional<BitParameters> automatic_codes(kernels::Backend& backend,
                                             const kernels::Lists& originals, std::int64_t rows,
                                             std::int64_t lists, std::uint64_t seed) {
  if (lists < 2 || rows < fewest_rows_for_lists ||
      originals.frame.metric == kernels::Metric::hamming)
    return std::nullopt;
  // Longer codes take longer to scan than the deeper rerank of one bit does.
  BitParameters bits{.bits = 1, .seed = seed, .automatic = true};
  const kernels::ScanCosts costs = backend.bit_coder().costs(originals, bits.shape(originals.dim));
  if (rows < costs.fewest_rows || 2 * costs.code > costs.row ||
      !is_affordable(bits, originals, rows, lists))
    return std::nullopt;
  bits.second_lists = wants_second_lists(bits, originals, rows, lists);
  return bits;
}

int lists_per_probe(kernels::Backend& backend, const kernels::Lists& originals, std::int64_t rows,
                    std::int64_t lists) {
  // Beyond this, scoring the centroids costs more than the shorter lists save.
  constexpr std::int64_t most = 4;
  const std::optional<BitParameters> bits = automatic_codes(backend, originals, rows, lists, 0);
  if (!bits) return 1;
  const int shortest =
      backend.bit_coder().costs(originals, bits->shape(originals.dim)).shortest_lists;
  std::int64_t times =
      shortest == 0 ? 1 : std::min({most, rows / lists / shortest, max_lists / lists});
  // The further centroids must not take the memory that the codes need.
  while (times > 1 && !is_affordable(*bits, originals, rows, (2 * times - 1) * lists)) --times;
  return static_cast<int>(std::max<std::int64_t>(1, times));
}

}  // namespace halfnn::engine
