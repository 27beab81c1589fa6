// Checks, converts and gathers a caller's rows in device memory, which are aligned only as their
// elements are. Each kernel strides over the values.
#include <algorithm>

#include "cuda/device/traits.cuh"
#include "cuda/device/warp.cuh"
#include "cuda/edit/rows.hpp"
#include "cuda/runtime/calls.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 256;

unsigned blocks_for(std::int64_t values) {
  return static_cast<unsigned>(std::clamp<std::int64_t>(ceil_div(values, threads), 1, 1 << 13));
}

template <class Use>
__device__ void for_each_index(std::int64_t values, const Use& use) {
  for (std::int64_t i = thread_in_grid(); i < values; i += gridDim.x * threads) use(i);
}

__device__ float value_at(const Matrix& matrix, std::int64_t i) {
  return visit(matrix.element, [&]<class T>(T) {
    return Traits<T>::scalar(static_cast<const typename Traits<T>::Scalar*>(matrix.data)[i]);
  });
}

__global__ void misfit_kernel(Matrix rows, Element element, bool exactly,
                              unsigned long long* first) {
  std::int64_t lowest = -1;
  for_each_index(rows.count * rows.dim, [&](std::int64_t i) {
    if (lowest >= 0) return;
    const float value = value_at(rows, i);
    const bool fits = visit(element, [&]<class T>(T) {
      using Scalar = typename Traits<T>::Scalar;
      if (!kernels::Traits<T>::accepts(value)) return false;
      return !exactly || !kernels::Traits<T>::rounds ||
             Traits<T>::scalar(static_cast<Scalar>(value)) == value;
    });
    if (!fits) lowest = i / rows.dim;
  });
  const auto seen = lanes_min(static_cast<unsigned long long>(lowest));
  if (lane_id() == 0 && seen != ~0ULL) atomicMin(first, seen);
}

__global__ void convert_kernel(Matrix from, const std::int64_t* numbers, Rows to) {
  const int width = padded_dim(to.dim);
  for_each_index(to.count * width, [&](std::int64_t i) {
    const std::int64_t row = i / width;
    const std::int64_t column = i - row * width;
    const std::int64_t source = numbers == nullptr ? row : numbers[row];
    const float value = column < to.dim ? value_at(from, source * to.dim + column) : 0;
    visit(to.element, [&]<class T>(T) {
      using Scalar = typename Traits<T>::Scalar;
      reinterpret_cast<Scalar*>(to.data)[i] = static_cast<Scalar>(value);
    });
  });
}

__global__ void gather_kernel(const std::byte* const* from, std::int64_t count, std::int64_t bytes,
                              std::byte* to) {
  for_each_index(count * bytes, [&](std::int64_t i) { to[i] = from[i / bytes][i % bytes]; });
}

}  // namespace

void find_misfit(Matrix rows, Element element, bool exactly, unsigned long long* first,
                 cudaStream_t stream) {
  misfit_kernel<<<blocks_for(rows.count * rows.dim), threads, 0, stream>>>(rows, element, exactly,
                                                                           first);
  check_launch("checking rows");
}

void convert_rows(Matrix from, const std::int64_t* numbers, Rows to, cudaStream_t stream) {
  convert_kernel<<<blocks_for(to.count * padded_dim(to.dim)), threads, 0, stream>>>(from, numbers,
                                                                                    to);
  check_launch("converting rows");
}

void gather_bytes(const std::byte* const* from, std::int64_t count, std::int64_t bytes,
                  std::byte* to, cudaStream_t stream) {
  gather_kernel<<<blocks_for(count * bytes), threads, 0, stream>>>(from, count, bytes, to);
  check_launch("gathering rows");
}

}  // namespace halfnn::kernels::gpu
