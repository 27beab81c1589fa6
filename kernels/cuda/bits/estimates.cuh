// What every scan of bits computes alike, so that an estimate does not depend on the path.
#pragma once

#include "cuda/bits/queries.hpp"
#include "cuda/device/decode.cuh"
#include "cuda/device/hit.hpp"
#include "cuda/device/scores.cuh"

namespace halfnn::kernels::gpu {

/// The bytes from one entry of the lists to the next.
__device__ inline int entry_stride(const Estimator& estimator) {
  const Lists& lists = estimator.lists;
  return lists.encoding.is_bit_code() ? lists.encoding.bit_code().code_bytes() : padded_dim(lists.dim);
}

__device__ inline int planes_in_entry(const Estimator& estimator) {
  const Encoding& encoding = estimator.lists.encoding;
  return encoding.is_bit_code() ? encoding.bit_code().bits : 1;
}

/// What a query and a centroid share.
struct PairTerms {
  float offset = 0;
  int rounding;  ///< The number of the rounding in BitQueries.

  __device__ PairTerms(const Estimator& estimator, int query, int number) : rounding(2 * query) {
    // At this ratio, the coarse rounding adds a twelfth to the error of a code of one bit.
    constexpr float nearest_coarse = 1.0F / 8;
    if (!estimator.lists.encoding.is_bit_code()) return;
    const BitCode& code = estimator.lists.encoding.bit_code();
    const Shortlist& shortlist = estimator.shortlist;
    const int centroid = number < code.centroids ? number : number - code.centroids;
    const float product = shortlist.products[std::int64_t{query} * shortlist.pitch + centroid];
    const float squares = shortlist.halvings[query].squares;
    const bool is_product = estimator.lists.frame.metric == Metric::ip;
    offset = is_product ? -product : fmaf(-2, product, code.resident.rows.squares[centroid]) + squares;
    if (code.bits > 1 || (!is_product && offset < nearest_coarse * squares)) ++rounding;
  }

  __device__ bool is_fine() const { return rounding % 2 != 0; }
};

/// What a code adds to its estimates. An absent row's bias is NaN, and so are its estimates.
struct RowTerms {
  float gain;
  float bias;

  /// Returns the estimate without its pair's offset.
  __device__ float partial(int sum, Scaling scaling) const {
    return fmaf(fmaf(static_cast<float>(sum), scaling.factor, scaling.shift), gain, bias);
  }
};

/// One tile of a probed list, which lies either in that list or in its second one.
class CodeTile {
 public:
  __device__ CodeTile(const Estimator& estimator, int list, int tile)
      : estimator_(estimator), index_(list), first_(tile * tile_rows) {
    const ProbedLists& probed = estimator.probed;
    const int own = round_up(probed.table[list].size, tile_rows);
    if (probed.paired && first_ >= own) {
      index_ += probed.count;
      first_ -= own;
    }
  }

  __device__ const List& list() const { return estimator_.probed.table[index_]; }

  /// Returns the place of one of the tile's entries, or -1 if it is removed or past the end.
  __device__ int place_of(int entry) const {
    return first_ + entry < list().size ? list().place_of(first_ + entry) : -1;
  }

  /// Finds the places of the rows that this lane holds in fragments.
  __device__ void find_places(int (&places)[lane_rows]) const {
    const int size = list().size;
    const bool is_plain = list().is_plain();
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      const int entry = first_ + i * octet + fragment_row();
      places[i] = entry < size ? entry : -1;
    }
    if (is_plain) return;
#pragma unroll
    for (int& place : places) place = place < 0 ? -1 : list().place_of(place);
  }

  /// An absent row is loaded from the list's first, so that no load is conditional.
  __device__ const std::byte* code_at(int place) const {
    return list().rows + std::int64_t{max(place, 0)} * entry_stride(estimator_);
  }

  __device__ RowTerms terms_at(int place) const {
    const Encoding& encoding = estimator_.lists.encoding;
    if (!encoding.is_bit_code()) return {1, place < 0 ? NAN : 0};
    const float gain = __ldg(&tail_of(encoding.bit_code(), code_at(place)).gain);
    const float bias = __ldg(list().extents + max(place, 0));
    return {gain, place < 0 ? NAN : bias};
  }

  /// Asks the cache for the tile. The whole warp shares the work.
  __device__ void prefetch() const {
    if (list().allowed_places != nullptr) return;
    const int bytes = min(tile_rows, list().size - first_) * entry_stride(estimator_);
    for (int at = lane_id() * line_bytes; at < bytes; at += warp_size * line_bytes) prefetch_line(code_at(first_) + at);
    if (const int entry = first_ + lane_id() * warp_size; list().extents != nullptr && lane_id() < 2 && entry < list().size) {
      prefetch_line(list().extents + entry);
    }
  }

  /// Returns the id or the address of a live entry, whichever the search reports.
  __device__ std::int64_t name_of(int entry) const {
    const int place = list().allowed_places == nullptr ? first_ + entry : list().allowed_places[first_ + entry];
    return estimator_.gives_addresses ? address_of(index_, place) : list().ids[place];
  }

 private:
  const Estimator& estimator_;
  int index_;
  int first_;
};

/// Returns the key of an estimate, which is all ones if the estimate is NaN or infinite.
__device__ inline std::uint32_t key_of(const Estimator& estimator, float estimate) {
  if (!(estimate <= FLT_MAX)) return ~0U;
  return estimator.lists.encoding.is_bit_code() ? ordered_bits(estimate + 0.0F) : static_cast<std::uint32_t>(estimate);
}

}  // namespace halfnn::kernels::gpu
