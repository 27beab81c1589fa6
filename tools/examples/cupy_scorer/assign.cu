// A kernel of your own on halfnn's scorer: finds each query's nearest centroid and its residual.
#include <halfnn/scorer.cuh>

// The query types, by numpy's names. Choose one as in -DQUERY=uint8.
namespace dtype {
using uint8 = unsigned char;
using int8 = signed char;
using float16 = __half;
using float32 = float;
}  // namespace dtype
using Query = dtype::QUERY;

/// One thread for each query. `extern "C"` keeps the name plain, so that CuPy can look it up.
extern "C" __global__ void assign(const Query* queries, int query_count, const __half2* centroids,
                                  int centroid_count, int pairs, int* nearest, float* distances,
                                  float* residuals) {
  // Stored pair by pair, so that the pairs of one centroid lie `centroid_count` apart.
  extern __shared__ __half2 table[];
  for (int i = threadIdx.x; i < centroid_count * pairs; i += blockDim.x) {
    table[i % pairs * centroid_count + i / pairs] = centroids[i];
  }
  __syncthreads();

  const long long q = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (q >= query_count) return;
  const Query* query = queries + q * 2 * pairs;

  int best = 0;
  float least = 0;
  for (int c = 0; c < centroid_count; ++c) {
    const float score = halfnn::device::squared_distance(query, table + c, pairs, centroid_count);
    if (c == 0 || score < least) {
      best = c;
      least = score;
    }
  }
  nearest[q] = best;
  distances[q] = least;
  halfnn::device::residual(query, table + best, pairs, residuals + q * 2 * pairs, centroid_count);
}
