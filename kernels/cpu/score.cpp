#include "score.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

namespace halfnn::kernels::cpu {

void for_each_scored(const InnerLoops& loops, const CentroidTable& table, Element element,
                     const void* data, std::int64_t stride, std::int64_t first, std::int64_t last,
                     const KeyVisitor& visitor) {
  // Enough vectors to repay widening the table, and few enough for their scores to stay in cache.
  const std::int64_t block = std::min<std::int64_t>(128, round_up(last - first, query_block));
  const std::int64_t width = padded_dim(table.dim);
  std::vector<float> framed(block * width);
  std::vector<float> scores(block * table.pitch());
  std::vector<std::uint64_t> keys(table.count);

  for (; first < last; first += block) {
    const auto count = static_cast<int>(std::min(block, last - first));
    visit(element, [&]<class T>(T) {
      for (int i = 0; i < count; ++i) {
        const T* vector = static_cast<const T*>(data) + (first + i) * (stride / sizeof(T));
        for (int d = 0; d < table.dim; ++d) {
          framed[i * width + d] =
              std::fma(static_cast<float>(vector[d]), table.scale, table.offsets[d]);
        }
      }
    });
    loops.score_centroids(framed.data(), round_up(count, query_block), table, scores.data());
    for (std::int64_t i = 0; i < count; ++i) {
      const float* row = &scores[i * table.pitch()];
      for (int c = 0; c < table.count; ++c) {
        keys[c] = probe_key(std::bit_cast<std::uint32_t>(row[c]), c);
      }
      visitor(first + i, keys);
    }
  }
}

}  // namespace halfnn::kernels::cpu
