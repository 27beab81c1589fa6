// The arithmetic of halfnn's centroid scorer, for use in your own kernels.
//
// It needs only cuda_fp16.h, so it compiles under nvcc and NVRTC alike. Include it outside any
// `extern "C"` block. Centroids are half2 pairs in any memory space, so the dimension is even: pad
// an odd one with a zero. Sums are in float, since squared distances soon pass half's 65,504.
#pragma once

#include <cuda_fp16.h>

namespace halfnn {
namespace device {

/// `Elements<T>::pair(values, i)` widens elements 2i and 2i + 1, exactly.
template <class T>
struct Elements;

template <class T>
struct PlainElements {
  __device__ static float2 pair(const T* values, int i) {
    return make_float2(values[2 * i], values[2 * i + 1]);
  }
};

template <>
struct Elements<unsigned char> : PlainElements<unsigned char> {};

template <>
struct Elements<signed char> : PlainElements<signed char> {};

template <>
struct Elements<float> : PlainElements<float> {};

template <>
struct Elements<__half> {
  __device__ static float2 pair(const __half* values, int i) {
    return make_float2(__half2float(values[2 * i]), __half2float(values[2 * i + 1]));
  }
};

template <>
struct Elements<__half2> {
  __device__ static float2 pair(const __half2* values, int i) { return __half22float2(values[i]); }
};

/// Adds the squared differences of one pair of columns to a score. Every path of halfnn adds the
/// pairs in column order.
__device__ inline float add_squared_difference(float sum, float2 query, float2 centroid) {
  const float dx = query.x - centroid.x;
  const float dy = query.y - centroid.y;
  return fmaf(dy, dy, fmaf(dx, dx, sum));
}

__device__ inline float add_squared_difference(float sum, float2 query, __half2 centroid) {
  return add_squared_difference(sum, query, __half22float2(centroid));
}

/// Returns the squared distance over `2 * pairs` columns. One thread computes all of it.
///
/// The centroid's pairs lie `pitch` apart. In a table that is stored pair by pair, that is the
/// number of centroids, and neighbouring threads then read neighbouring banks.
template <class Query>
__device__ float squared_distance(const Query* query, const __half2* centroid, int pairs,
                                  int pitch = 1) {
  float sum = 0;
  for (int i = 0; i < pairs; ++i, centroid += pitch) {
    sum = add_squared_difference(sum, Elements<Query>::pair(query, i), *centroid);
  }
  return sum;
}

/// Returns pair `i` of the residual, which is the query minus the centroid.
template <class Query>
__device__ float2 residual_pair(const Query* query, const __half2* centroid, int i, int pitch = 1) {
  const float2 own = Elements<Query>::pair(query, i);
  const float2 centre = __half22float2(centroid[static_cast<long long>(i) * pitch]);
  return make_float2(own.x - centre.x, own.y - centre.y);
}

/// Writes the query minus the centroid as `2 * pairs` floats. One thread writes all of them.
template <class Query>
__device__ void residual(const Query* query, const __half2* centroid, int pairs, float* out,
                         int pitch = 1) {
  for (int i = 0; i < pairs; ++i) {
    const float2 difference = residual_pair(query, centroid, i, pitch);
    out[2 * i] = difference.x;
    out[2 * i + 1] = difference.y;
  }
}

}  // namespace device
}  // namespace halfnn
