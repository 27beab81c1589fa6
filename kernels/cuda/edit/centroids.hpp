// The kernels that pack centroids and assign rows to them.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// A table as rows of halves, `pitch()` of them. A bias is minus half a squared length.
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

/// The lengths of a row in the frame, and of what rounding to half took from it.
struct alignas(8) Rounding {
  float length;
  float error;
};

/// The numbers of the rows that are too close to call.
struct Doubts {
  int* count = nullptr;
  int* rows = nullptr;
};

/// `rows` are halves in the frame.
void find_standings(Rows rows, PlainCentroids centroids, Standing* standings, int multiprocessors,
                    cudaStream_t stream);

// Below, `facts` gives each row's multiplier, and null stands for the frame's scale.

/// As Backend::pack.
void pack_centroids(const float* values, CentroidTable table, cudaStream_t stream);

void unpack_centroids(CentroidTable table, PlainCentroids plain, cudaStream_t stream);

void round_rows(Rows rows, const QueryFacts* facts, Frame frame, Rows halves, Rounding* roundings,
                cudaStream_t stream);

/// Gives each of `count` rows, numbered from `first`, a `probe_key` with no score. A doubtful one
/// gets all ones.
void judge_standings(const Standing* standings, const Rounding* roundings, PlainCentroids plain,
                     std::int64_t first, std::int64_t count, std::uint64_t* keys, Doubts doubts,
                     cudaStream_t stream);

/// Assignment, in the GPU's memory. All but `labels` may be null.
struct Census {
  std::int32_t* labels = nullptr;
  std::int32_t* sizes = nullptr;     ///< Zeros before.
  std::uint32_t* members = nullptr;  ///< All ones before.
  std::int64_t first_member = 0;
  float* reaches = nullptr;
  std::int64_t* sums = nullptr;  ///< Zeros before. Integers do not depend on the order of atomics.
  float* means = nullptr;
};

void take_census(const std::uint64_t* keys, Rows rows, const QueryFacts* facts, CentroidTable table,
                 Census census, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
