#include "snapshot.hpp"

#include <algorithm>
#include <numeric>

namespace halfnn::engine {

IndexInfo describe(const Settings& settings, Element storage, int dim,
                   std::span<const std::int32_t> sizes, std::span<const RecallCurve> curves) {
  IndexInfo info;
  info.kind = settings.kind;
  info.metric = settings.metric;
  info.storage = storage;
  info.seed = settings.seed;
  info.next_id = settings.next_id;
  info.rows = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
  info.dim = dim;
  info.lists = std::ssize(sizes);
  info.shortest_list = std::ranges::min(sizes);
  info.longest_list = std::ranges::max(sizes);
  for (const RecallCurve& curve : curves) {
    for (const double recall : {0.9, default_recall, 0.99}) {
      info.efforts.push_back({curve.k, recall, curve.probes_for(recall)});
    }
  }
  return info;
}

}  // namespace halfnn::engine
