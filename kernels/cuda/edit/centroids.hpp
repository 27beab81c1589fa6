// The kernels that pack centroids and assign rows to them.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// A centroid table unpacked into `pitch()` rows of halves. A centroid's bias is minus half its
/// squared length.
struct PlainCentroids {
  Rows rows;
  float* biases = nullptr;
};

/// A row's two highest scores, which are products plus biases, and the centroid of the first.
struct Standing {
  float best;
  float second;
  int list;
};

/// The length of a row in the frame, and the length of the error from rounding it to half.
struct alignas(8) Rounding {
  float length;
  float error;
};

/// The numbers of the rows that are too close to call.
struct Doubts {
  int* count = nullptr;
  int* rows = nullptr;
};

/// Finds each row's Standing on tensor cores. `rows` are halves in the frame.
void find_standings(Rows rows, PlainCentroids centroids, Standing* standings, int multiprocessors,
                    cudaStream_t stream);

// In the functions below, `facts` gives each row's multiplier. If it is null, every row's
// multiplier is the frame's scale.

/// Implements Editor::pack, for values in the GPU's memory.
void pack_centroids(const float* values, CentroidTable table, cudaStream_t stream);

void unpack_centroids(CentroidTable table, PlainCentroids plain, cudaStream_t stream);

void round_rows(Rows rows, const QueryFacts* facts, Frame frame, Rows halves, Rounding* roundings,
                cudaStream_t stream);

/// Gives each of `count` rows, numbered from `first`, the `probe_key` of its best centroid with a
/// score of zero. A doubtful row gets a key of all ones instead, and is added to `doubts`.
void judge_standings(const Standing* standings, const Rounding* roundings, PlainCentroids plain,
                     std::int64_t first, std::int64_t count, std::uint64_t* keys, Doubts doubts,
                     cudaStream_t stream);

/// The arrays of an Assignment, in the GPU's memory. All but `labels` may be null.
struct Census {
  std::int32_t* labels = nullptr;
  std::int32_t* sizes = nullptr;     ///< These must start as zeros.
  std::uint32_t* members = nullptr;  ///< These must start as all ones.
  std::int64_t first_member = 0;
  float* reaches = nullptr;
  /// The sums must start as zeros. They are integers, so they do not depend on the order of
  /// atomics.
  std::int64_t* sums = nullptr;
  float* means = nullptr;
};

void take_census(const std::uint64_t* keys, Rows rows, const QueryFacts* facts, CentroidTable table,
                 Census census, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
