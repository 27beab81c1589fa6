// What every kind of tile needs: where its rows and queries lie, and a way to its sink.
#pragma once

#include "cuda/device/block.cuh"
#include "cuda/scan/products.cuh"

namespace halfnn::kernels::gpu {

/// Where a lane's rows of one tile lie.
///
/// No load is conditional. An absent row is loaded from the list's first row, and the start of its
/// sum rules it out. Columns past a row's end are loaded from its last columns, and the queries
/// hold zeros there.
template <class Product>
class TileRows {
  using Fetched = typename Product::Fetched;
  static constexpr int slab_columns = slab_bytes / sizeof(typename Product::Operand);

 public:
  struct Fetch {
    Fetched rows[lane_rows];
  };

  /// Finds the places of this lane's first `count` rows, and marks the others as absent.
  template <class Sink>
  __device__ TileRows(const WorkItem& item, TilePart part, int count, const Lists& lists,
                      const Sink& sink)
      : base_(item.rows), dim_(lists.dim), stride_(Product::stride(lists)) {
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      const int row = sink.row_at(item, part.tile, part.first + i);
      places[i] = i < count && part.tile < item.last_tile && row < item.size ? row : -1;
    }
    if (item.allowed_places == nullptr && item.removed == 0) return;
#pragma unroll
    for (int& place : places) {
      const int held =
          List::place_among(item.allowed_places, item.tombstones, item.removed, max(place, 0));
      place = place < 0 ? -1 : held;
    }
  }

  /// The first of this lane's columns in a slab.
  __device__ int first_column(int slab, bool may_end) const {
    constexpr int lane_columns = slab_columns / 4;
    const int column = slab * slab_columns + fragment_quarter() * lane_columns;
    return may_end ? min(column, padded_dim(dim_) - lane_columns) : column;
  }

  __device__ Fetch fetch(const Product& product, int column) const {
    Fetch fetched;
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) fetched.rows[i] = product.load(row(i), column);
    return fetched;
  }

  /// Asks the cache for a tile that the warp reads next. Each lane takes two of its rows.
  template <class Sink>
  __device__ static void prefetch(const WorkItem& item, int tile, const Lists& lists,
                                  const Sink& sink) {
    if (!item.ahead || tile >= item.last_tile || item.allowed_places != nullptr) return;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int row = min(sink.row_at(item, tile, 2 * fragment_quarter() + i), item.size - 1);
      const int stride = Product::stride(lists);
      const std::byte* start = item.rows + std::int64_t{row} * stride;
#pragma unroll 1
      for (int at = 0; at < stride; at += line_bytes) prefetch_line(start + at);
      if (const void* term = Product::term_of(item, row)) prefetch_line(term);
    }
  }

  LaneRows places;

 protected:
  __device__ const std::byte* row(int i) const {
    return base_ + std::int64_t{max(places[i], 0)} * stride_;
  }

 private:
  const std::byte* base_;
  int dim_;
  int stride_;
};

/// The rows of a tile whose columns are streamed. Their lists may be by reference.
template <class Product>
class WideRows : public TileRows<Product> {
 public:
  using Fetch = typename TileRows<Product>::Fetch;

  template <class Sink>
  __device__ WideRows(const WorkItem& item, TilePart part, int count, const Lists& lists,
                      const Sink& sink)
      : TileRows<Product>(item, part, count, lists, sink) {
    const auto* references = reinterpret_cast<const unsigned long long*>(item.rows);
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      starts_[i] = this->row(i);
      if (lists.by_reference)
        starts_[i] = bits_as<const std::byte*>(__ldg(references + max(this->places[i], 0)));
    }
  }

  __device__ Fetch fetch(const Product& product, int column) const {
    Fetch fetched;
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) fetched.rows[i] = product.load(starts_[i], column);
    return fetched;
  }

 private:
  const std::byte* starts_[lane_rows];
};

/// Shared memory holds slab `s` of octet `o` at `(o * slabs + s) * staged_slab`.
inline constexpr int staged_slab = octet * slab_bytes / sizeof(uint4);

/// The slabs [first_slab, first_slab + slabs) of an item's queries. Each warp stages the octets
/// that it admitted.
struct Panel {
  const Rows& queries;
  const int* numbers;  ///< The number of each query, or -1 for the spare places of the last octet.
  int octets;
  int first_slab;
  int slabs;

  __device__ const std::byte* query(int o) const {
    return queries.row(max(numbers[o * octet + fragment_row()], 0));
  }

  /// Returns the offset in a query of this lane's 16 bytes of a slab. Offsets at or past the stride
  /// are staged as zeros.
  __device__ int offset(int slab) const {
    return (first_slab + slab) * slab_bytes + fragment_quarter() * sizeof(uint4);
  }
};

/// Gives the sink `scores_of(o)` as the scores of octet `first + o`, for each of `Octets` octets.
/// One vote of the warp skips them all if the sink wants none.
template <int Octets, class ScoresOf, class Sink>
__device__ void hand_over(const ScoresOf& scores_of, const WorkItem& item, TilePart part, int first,
                          Sink& sink) {
  if constexpr (Octets > 1) {
    bool wanted = false;
#pragma unroll
    for (int o = 0; o < Octets; ++o) wanted |= sink.wants(first + o, scores_of(o));
    if (!__any_sync(all_lanes, wanted)) return;
  }
#pragma unroll
  for (int o = 0; o < Octets; ++o) sink.take(item, part, first + o, scores_of(o));
}

}  // namespace halfnn::kernels::gpu
