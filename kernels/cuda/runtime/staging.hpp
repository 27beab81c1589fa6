// Carries large buffers between a caller's host memory and the GPU.
#pragma once

#include <functional>
#include <memory>

#include "cuda/runtime/runtime.hpp"
#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// The driver carries pageable memory on one thread, and holds up the stream meanwhile. Staging has
/// pinned memory that several threads fill or empty, and a stream of its own for the copies.
class Staging {
 public:
  static constexpr std::int64_t most_bytes = 32 << 20;

  /// Is called with the first row of a part and its number of rows. Work that it enqueues finds
  /// those rows on the GPU. The calls come one at a time, in any order and from any thread.
  using OnArrival = std::function<void(std::int64_t, std::int64_t)>;

  /// Enqueues copying the rows, in parts of a multiple of `row_step`, ahead of whatever `stream` is
  /// given afterwards.
  void upload(std::byte* to, const Matrix& from, int threads, cudaStream_t stream,
              std::int64_t row_step = 1, const OnArrival& on_arrival = {});

  /// Returns pinned memory, which kernels can write once the last upload has arrived.
  std::byte* reserve(std::int64_t bytes);

  /// Copies between host buffers, on as many of the threads as that repays.
  static void carry(void* to, const void* from, std::int64_t bytes, int threads);

 private:
  std::unique_ptr<void, cudaError_t (*)(void*)> pinned_{nullptr, cudaFreeHost};
  std::int64_t pinned_bytes_ = 0;
  Owned<cudaStream_t> copies_{nullptr, cudaStreamDestroy};
  Owned<cudaEvent_t> copied_{nullptr, cudaEventDestroy};
};

}  // namespace halfnn::kernels::gpu
