#include "build/choices.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "store/placement.hpp"

namespace halfnn::engine {
namespace {

BitParameters checked_bits(Kind kind, const BuildOptions& options) {
  const std::int64_t bits = *options.code_bits;
  if (bits != 1 && bits != 2 && bits != 4)
    fail(ErrorCode::invalid_argument, "code bits is {}; it must be 1, 2 or 4", bits);
  if (kind == Kind::ivf_pq || options.quantize) {
    fail(ErrorCode::invalid_argument,
         "code bits and {} each choose the codes; leave out one of the two",
         options.quantize ? "quantizing" : "ivf-pq");
  }
  return {static_cast<int>(bits), options.seed};
}

void check_packed_bits(Kind kind, int dim, const BuildOptions& options) {
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  if (kind == Kind::ivf_pq || options.quantize || options.code_bits)
    fail(invalid, "under hamming the rows are bits already, and take no codes");
  if (options.storage.value_or(Element::u8) != Element::u8)
    fail(invalid, "under hamming the storage is u8, not {}", name_of(*options.storage));
  if (8 * dim > max_dim)
    fail(invalid, "each row has {} bytes, but hamming takes at most {}", dim, max_dim / 8);
}

}  // namespace

void require_list_count(std::int64_t lists) {
  if (lists >= 1 && lists <= max_lists) return;
  fail(ErrorCode::invalid_argument, "lists is {}; it must be from 1 to {}", lists, max_lists);
}

Kind choose_kind(std::int64_t rows, const BuildOptions& options) {
  name_of(options.kind);
  if (options.code_bytes && options.kind != Kind::automatic && options.kind != Kind::ivf_pq) {
    fail(ErrorCode::invalid_argument,
         "code bytes are for ivf-pq, not for {}; leave out one of the two", name_of(options.kind));
  }
  if (options.lists) {
    if (options.kind == Kind::exact) {
      fail(ErrorCode::invalid_argument, "an exact index has no lists; leave out one of the two");
    }
    require_list_count(*options.lists);
  }
  if (options.code_bytes) return Kind::ivf_pq;
  if (options.kind != Kind::automatic) return options.kind;
  return rows < fewest_rows_for_lists && !options.lists ? Kind::exact : Kind::ivf_flat;
}

std::optional<CodeRequest> choose_codes(Kind kind, int dim, const BuildOptions& options) {
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  if (options.metric == Metric::hamming) check_packed_bits(kind, dim, options);
  if (options.quantize && options.quantize != Element::i8) {
    fail(invalid, "rows can be quantized only to i8, not to {}", name_of(*options.quantize));
  }
  if (options.quantize && kind == Kind::ivf_pq) {
    fail(invalid, "ivf-pq has codes of its own and cannot be quantized; leave out one of the two");
  }
  const int most = ProductParameters::pairs_in(dim);
  if (options.code_bytes && (*options.code_bytes < 1 || *options.code_bytes > most)) {
    fail(invalid,
         "code bytes is {}; at {} dimensions it must be from 1 to {}, and quantizing to i8 gives a "
         "byte for each column",
         *options.code_bytes, dim, most);
  }
  if (options.code_bits) return checked_bits(kind, options);
  if (options.quantize) return ScalarRequest{};
  if (kind == Kind::ivf_pq)
    return ProductRequest{static_cast<int>(options.code_bytes.value_or(default_code_bytes(dim)))};
  require_kept(options.memory);
  return std::nullopt;
}

std::int64_t default_lists(std::int64_t rows, bool scans_bytes) {
  // The default is about the square root of the number of rows. Byte data gets half as many lists,
  // but at least two tiles, because a GPU scores one centroid in the time of dozens of such rows.
  // The scorer works in whole tiles, so the number is rounded to fill them.
  constexpr int tile = kernels::CentroidTable::tile;
  double lists = std::sqrt(static_cast<double>(rows));
  if (lists < tile) return std::max(1L, std::lround(lists));
  if (scans_bytes) lists = std::clamp(2.0 * tile, lists / 2, lists);
  return std::lround(lists / tile) * tile;
}

}  // namespace halfnn::engine
