// Shares the work on a deferred query among several blocks.
//
// A batch defers only a few queries, so most of the GPU would wait while one block compares a query
// in doubt with whole lists. Each block of the query's crew reranks the same codes, and so reaches
// the same verdict. They then divide the lists, and the last to end merges their hits.
#pragma once

#include "cuda/bits/scans.hpp"

namespace halfnn::kernels::gpu {

/// A block's place among those that finish one member of a sweep.
struct Crew {
  int member = 0;
  int rank = 0;
  int size = 1;

  /// The counted members share out the grid. No crew pools more hits than a block has room for.
  __device__ static Crew of_block(const Sweep& sweep, const Finish& finish) {
    const int counted = sweep.counted == nullptr ? 0 : min(*sweep.counted, sweep.members);
    const int most = min(Crews::most_size, finish_rows(finish.depth, true) / finish.results.k);
    const int size = counted == 0 ? 1 : min(most, static_cast<int>(gridDim.x) / counted);
    const auto block = static_cast<int>(blockIdx.x);
    return {block / size, block % size, size};
  }

  /// Returns the first entry that the block of this rank takes in a list.
  __device__ int start_of(int of_rank, int entries) const {
    return static_cast<int>(std::int64_t{entries} * of_rank / size);
  }

  /// Hands in the block's k hits. The last block to do so gets those of the whole crew in `all`,
  /// and true is returned to it alone. The whole block must call this.
  __device__ bool pool(const Crews& crews, const Hit* own, int k, Hit* all) const {
    __shared__ bool is_last;
    Hit* pooled = crews.hits + member * size * k;
    __syncthreads();
    if (threadIdx.x < k) pooled[rank * k + threadIdx.x] = own[threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      is_last = atomicAdd(&crews.arrivals[member], 1) == size - 1;
      __threadfence();
    }
    __syncthreads();
    for (int i = threadIdx.x; is_last && i < size * k; i += blockDim.x) all[i] = pooled[i];
    return is_last;
  }
};

}  // namespace halfnn::kernels::gpu
