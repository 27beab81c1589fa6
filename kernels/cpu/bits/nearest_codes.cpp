#include "cpu/bits/nearest_codes.hpp"

#include <algorithm>
#include <optional>

namespace halfnn::kernels::cpu {
namespace {

/// Returns a limit that `fewest` to `most` of the estimates are within. Counting has no branch, so
/// a bisection is several times as quick as a partition, but ties and outliers can stall it.
std::optional<float> limit_for(std::span<const float> estimates, int fewest, int most) {
  constexpr int most_passes = 10;
  const float* values = estimates.data();
  const std::size_t count = estimates.size();
  float low = FLT_MAX;
  float high = -FLT_MAX;
#pragma omp simd reduction(min : low) reduction(max : high)
  for (std::size_t i = 0; i < count; ++i) {
    low = values[i] < low ? values[i] : low;
    high = values[i] > high ? values[i] : high;
  }
  for (int pass = 0; pass < most_passes; ++pass) {
    // Estimates are densest at the high end.
    const float middle = low + (high - low) * (pass == 0 ? 0.8F : 0.5F);
    int within = 0;
#pragma omp simd reduction(+ : within)
    for (std::size_t i = 0; i < count; ++i) within += static_cast<int>(values[i] <= middle);
    if (within >= fewest && within <= most) return middle;
    (within < fewest ? low : high) = middle;
  }
  return std::nullopt;
}

}  // namespace

void NearestCodes::drop_the_beaten() {
  const int most = k_ + k_ / 8 + 2;
  if (size_ <= most) return;
  if (const std::optional<float> limit = limit_for(std::span(estimates_, size_), k_, most)) {
    if (*limit < limit_) std::tie(limit_, last_name_) = Hit(*limit, INT64_MAX);
    int kept = 0;
    for (int i = 0; i < size_; ++i) {
      const float estimate = estimates_[i];
      estimates_[kept] = estimate;
      names_[kept] = names_[i];
      kept += static_cast<int>(estimate <= *limit);
    }
    size_ = kept;
    return;
  }
  ArenaVector<Hit> hits;
  copy_to(hits);
  std::ranges::nth_element(hits, hits.begin() + k_ - 1);
  for (int i = 0; i < k_; ++i) std::tie(estimates_[i], names_[i]) = hits[i];
  std::tie(limit_, last_name_) = hits[k_ - 1];
  size_ = k_;
}

void NearestCodes::copy_to(ArenaVector<Hit>& hits) const {
  hits.resize(size_);
  for (int i = 0; i < size_; ++i) hits[i] = {estimates_[i], names_[i]};
}

void NearestCodes::finish(ArenaVector<Hit>& hits) {
  drop_the_beaten();
  copy_to(hits);
  std::sort(hits.begin(), hits.end());
  hits.resize(std::min(size_, k_));
}

}  // namespace halfnn::kernels::cpu
