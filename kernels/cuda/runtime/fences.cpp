#include "cuda/runtime/fences.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace halfnn::kernels::gpu {
namespace {

constexpr std::uint8_t fence_byte = 0xa5;

}  // namespace

void Fences::mark(std::byte* base, cudaStream_t stream) {
  for (const std::int64_t gap : gaps_)
    fill_bytes(base + gap, fence_byte, Carver::gap_bytes, stream);
  marked_ = gaps_.empty() ? nullptr : base;
}

void Fences::check(cudaStream_t stream) {
  const std::byte* base = std::exchange(marked_, nullptr);
  if (base == nullptr) return;
  const auto arrays = static_cast<int>(gaps_.size());
  std::vector<std::array<std::uint8_t, Carver::gap_bytes>> seen(arrays);
  for (int i = 0; i < arrays; ++i)
    copy_bytes(seen[i].data(), base + gaps_[i], Carver::gap_bytes, stream);
  wait(stream);
  for (int i = 0; i < arrays; ++i) {
    if (std::ranges::count(seen[i], fence_byte) != Carver::gap_bytes) alarm_(i, arrays);
  }
}

}  // namespace halfnn::kernels::gpu
