#include "build/bit_choices.hpp"

#include "base/fail.hpp"
#include "build/choices.hpp"
#include "kernels/bits/coder.hpp"

namespace halfnn::engine {
namespace {

/// Whether the codes, with their ids and their centroids, add little to the memory of the
/// originals.
bool is_affordable(const BitParameters& bits, const Layout& originals, std::int64_t rows,
                   int lists) {
  const kernels::Lists plain = originals.shape();
  kernels::Lists coded = plain;
  coded.encoding = bits.shape(plain.dim);
  const double share = is_integral(plain.decoded_element()) ? 0.35 : 0.12;
  const std::int64_t each_list =
      4 * bits.shape(plain.dim).width + bits.copies() * std::int64_t{sizeof(kernels::List)};
  const std::int64_t added =
      rows * bits.copies() * entry_bytes(coded) + (bits.automatic ? lists * each_list : 0);
  return static_cast<double>(added) <= share * static_cast<double>(rows * entry_bytes(plain));
}

}  // namespace

void require_bit_coder(kernels::Backend& backend, std::string_view feature) {
  if (backend.bit_coder() != nullptr) return;
  fail(ErrorCode::invalid_argument, "{} has no kernels for {}; name the cpu as the device",
       backend.name(), feature);
}

bool wants_second_lists(const BitParameters& bits, const Layout& originals, std::int64_t rows,
                        int lists) {
  // In a few long lists, a row that has moved would be slow to find from its second code.
  constexpr int fewest_lists = 8;
  BitParameters twice = bits;
  twice.second_lists = true;
  return lists >= fewest_lists && 4 * lists >= default_lists(rows, false) &&
         is_affordable(twice, originals, rows, lists);
}

std::optional<BitParameters> automatic_codes(kernels::Backend& backend, const Layout& originals,
                                             std::int64_t rows, int lists, std::uint64_t seed) {
  if (backend.bit_coder() == nullptr || lists < 2 || rows < fewest_rows_for_lists)
    return std::nullopt;
  // Longer codes take longer to scan than the deeper rerank of one bit does.
  BitParameters bits{.bits = 1, .seed = seed, .automatic = true};
  const kernels::Lists plain = originals.shape();
  const kernels::ScanCosts costs = backend.bit_coder()->costs(plain, bits.shape(plain.dim));
  if (2 * costs.code > costs.row || !is_affordable(bits, originals, rows, lists))
    return std::nullopt;
  bits.second_lists = wants_second_lists(bits, originals, rows, lists);
  return bits;
}

}  // namespace halfnn::engine
