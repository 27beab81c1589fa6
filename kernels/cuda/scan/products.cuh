// The ways in which the scan scores a tile of rows.
//
// A product is made for one tile. `convert` turns a fetched slab into operands, the tensor cores
// add their products with the queries to `start()`, and `finish` turns those sums into scores.
// `term_of` gives the address of the term that the product reads beside a row, or null.
#pragma once

#include "cuda/device/scores.cuh"
#include "cuda/device/traits.cuh"
#include "cuda/scan/item.cuh"

namespace halfnn::kernels::gpu {

/// A lane's rows of a tile, by their places in the list; -1 where absent.
using LaneRows = int[lane_rows];

/// One slab of a tile, as the A operands of two products per band.
struct Slab {
  uint4 fragments[bands][2];

  /// Stores this lane's 16 bytes of its row `i` in the fragments.
  __device__ void set(int i, uint4 words) {
    uint4* pair = fragments[i / 2];
    (i % 2 == 0 ? pair[0].x : pair[0].y) = words.x;
    (i % 2 == 0 ? pair[0].z : pair[0].w) = words.y;
    (i % 2 == 0 ? pair[1].x : pair[1].y) = words.z;
    (i % 2 == 0 ? pair[1].z : pair[1].w) = words.w;
  }
};

/// Starts both sums of a lane's row `i` from `bias`.
///
/// `mma.sync` wants its operands in runs of four registers. If they were plain copies, the compiler
/// would gather them anew for every octet, at more cost than the products. Combining them with
/// `WorkItem::hidden_zero`, which it cannot fold, makes it gather them once per tile.
template <class Sum>
__device__ void set_start(Scores<Sum>& start, int i, Sum bias, unsigned zero) {
  const auto bits = bits_as<unsigned>(bias);
  start.of(i, 0) = bits_as<Sum>(bits ^ zero);
  start.of(i, 1) = bits_as<Sum>(bits + zero);
}

/// What the products of uncompressed rows share. A lane loads `Columns` of a row at a time.
template <class T, int Columns>
struct PlainProduct {
  using Fetched = Pack<T, Columns>;
  static constexpr bool streams_book = false;
  /// The bytes of dynamic shared memory that the product keeps for itself, before the queries.
  static constexpr int reserved_bytes = 0;

  static constexpr int most_queries(int slabs) { return queries_per_item(slabs, sizeof(T)); }
  __device__ static int stride(const Lists& lists) { return padded_dim(lists.dim) * sizeof(T); }

  /// Each block calls this once, before its first work item.
  __device__ static void prepare(const Lists& /*lists*/) {}

  __device__ Fetched load(const std::byte* row, int first_column) const {
    return Fetched::load(row, first_column);
  }
};

/// The base of the products whose rows go to the tensor cores with no conversion.
template <class T>
class RawProduct : public PlainProduct<T, sizeof(uint4) / sizeof(T)> {
 public:
  using Operand = T;
  using Sum = std::conditional_t<sizeof(T) == 1, int, float>;
  using Fetched = Pack<T, sizeof(uint4) / sizeof(T)>;

  __device__ explicit RawProduct(const WorkItem& item) : zero_(item.hidden_zero()) {}

  __device__ Slab convert(const Fetched (&rows)[lane_rows], int /*first_column*/) const {
    Slab slab;
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      const uint4 words = rows[i].wides[0];
      slab.set(i, {words.x ^ zero_, words.y ^ zero_, words.z ^ zero_, words.w ^ zero_});
    }
    return slab;
  }

 protected:
  unsigned zero_;
};

/// Scores bytes exactly, under l2 or ip. `exact_key` explains the score.
template <class T>
class ExactProduct : public RawProduct<T> {
 public:
  using Score = int;

  __device__ ExactProduct(const Comparison& /*comparison*/, const WorkItem& item,
                          const LaneRows& /*rows*/)
      : RawProduct<T>(item) {}

  __device__ static const void* term_of(const WorkItem& item, int row) {
    return item.norms == nullptr ? nullptr : item.norms + row;
  }

  __device__ Scores<int> start(const WorkItem& item, const LaneRows& rows, bool /*best*/) const {
    Scores<int> start;
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      const int norm = item.norms == nullptr ? 0 : __ldg(item.norms + max(rows[i], 0));
      set_start(start, i, rows[i] < 0 ? Order<int>::absent : -(norm >> 1), this->zero_);
    }
    return start;
  }

  __device__ Scores<int> finish(const Scores<int>& sums) const { return sums; }
};

/// Scores bytes under cosine, as the exact product times the row's multiplier.
template <class T>
class CosineProduct : public RawProduct<T> {
 public:
  using Score = float;

  __device__ CosineProduct(const Comparison& /*comparison*/, const WorkItem& item,
                           const LaneRows& rows)
      : RawProduct<T>(item) {
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      multipliers_[i] = rows[i] < 0 ? NAN : __ldg(item.multipliers + rows[i]);
    }
  }

  __device__ static const void* term_of(const WorkItem& item, int row) {
    return item.multipliers + row;
  }

  __device__ Scores<int> start(const WorkItem& /*item*/, const LaneRows& /*rows*/,
                               bool /*best*/) const {
    return {};
  }

  __device__ Scores<float> finish(const Scores<int>& sums) const {
    Scores<float> scores;
#pragma unroll
    for (int i = 0; i < 2 * lane_rows; ++i) {
      scores.of(i / 2, i % 2) = static_cast<float>(sums.of(i / 2, i % 2)) * multipliers_[i / 2];
    }
    return scores;
  }

 private:
  float multipliers_[lane_rows];
};

/// Scores rows of any type, which it brings into the frame and rounds to half on their way into
/// registers. That is done once for all of an item's queries, so no second copy of the rows is
/// needed.
template <class T>
class HalfProduct : public PlainProduct<T, 8> {
 public:
  using Operand = Half;
  using Sum = float;
  using Score = float;
  using Fetched = Pack<T, 8>;

  __device__ HalfProduct(const Comparison& comparison, const WorkItem& item, const LaneRows& rows)
      : comparison_(&comparison),
        // The hidden zero stops the compiler from keeping all the offsets in registers from tile to
        // tile.
        offsets_(reinterpret_cast<const std::byte*>(comparison.lists.frame.offsets) +
                 item.hidden_zero()) {
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      multipliers_[i] = item.multipliers == nullptr ? comparison.lists.frame.scale
                                                    : __ldg(item.multipliers + max(rows[i], 0));
    }
  }

  __device__ Slab convert(const Fetched (&rows)[lane_rows], int first_column) const {
    return convert(rows, Pack<float, 8>::load(offsets_, first_column));
  }

  /// `offsets` are those that the frame has for the fetched columns.
  __device__ Slab convert(const Fetched (&rows)[lane_rows], const Pack<float, 8>& offsets) const {
    Slab slab;
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      const auto word = [&](int p) {
        return Traits<Half>::operand(to_frame(rows[i].pair(p), multipliers_[i], offsets.pair(p)));
      };
      slab.set(i, {word(0), word(1), word(2), word(3)});
    }
    return slab;
  }

  __device__ static const void* term_of(const WorkItem& item, int row) {
    return item.extents + row;
  }

  /// Returns the biases that make each sum the row's best possible score or, unless `best`, its
  /// worst.
  __device__ Scores<float> start(const WorkItem& item, const LaneRows& rows, bool best) const {
    Scores<float> start;
#pragma unroll
    for (int i = 0; i < lane_rows; ++i) {
      const float extent = __ldg(item.extents + max(rows[i], 0));
      float bias = extent * (best ? comparison_->margins.high : comparison_->margins.low);
      if (best && isinf(extent)) bias = INFINITY;
      set_start(start, i, rows[i] < 0 ? Order<float>::absent : bias, item.hidden_zero());
    }
    return start;
  }

  __device__ Scores<float> finish(const Scores<float>& sums) const { return sums; }

 protected:
  const Comparison* comparison_;
  const std::byte* offsets_;
  float multipliers_[lane_rows];
};

}  // namespace halfnn::kernels::gpu
