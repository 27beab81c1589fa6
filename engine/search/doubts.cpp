// A query's true k-th distance usually lies inside the range of the estimates that were reranked.
// If it lies far outside, the estimates differ by less than their error, and the codes that were
// left out are as likely to be neighbours as those that were taken. That happens in a group of near
// copies that is larger than the rerank. Such a query would miss most of its neighbours, and a row
// would not even find itself, though the mean recall might hardly show it.
#include "search/doubts.hpp"

#include <cmath>

#include "base/key_scale.hpp"

namespace halfnn::engine {
namespace {

/// Turns a distance from query `q` into the units of its estimates.
double in_frame(const Snapshot& snapshot, const kernels::Matrix& queries, std::int64_t q,
                double distance) {
  const Frame& frame = snapshot.stores.primary().frame();
  const double scale = frame.view().scale;
  const Metric metric = snapshot.settings.metric;
  if (metric == Metric::euclidean) distance *= distance;
  if (metric != Metric::ip) return (metric == Metric::cosine ? 2 : 1) * distance * scale * scale;
  double squares = 0;
  double with_offsets = 0;
  kernels::visit(queries.element, [&]<class T>(T) {
    for (int d = 0; d < queries.dim; ++d) {
      const double value = kernels::Traits<T>::widen(reinterpret_cast<const T*>(queries.row(q))[d]);
      squares += value * value;
      with_offsets += value * frame.offsets()[d];
    }
  });
  return frame.view().query_multiplier(squares) * (distance * scale - with_offsets);
}

}  // namespace

std::vector<std::int64_t> queries_in_doubt(const Snapshot& snapshot,
                                           const kernels::SearchTask& task,
                                           std::span<const float> estimates) {
  // Ordinary queries come near one range, and each one in doubt costs as much as dozens of others.
  constexpr double most_ranges = 1.5;
  OwnedMatrix copy;
  const kernels::Matrix queries = on_host(task.queries, copy);
  const std::int64_t depth = std::ssize(estimates) / queries.count;
  const auto estimate = [](float key) -> double {
    return kernels::from_ordered_bits(kernels::bits_as<std::uint32_t>(key));
  };
  std::vector<std::int64_t> doubtful;
  for (std::int64_t q = 0; q < queries.count; ++q) {
    const std::span own = estimates.subspan(q * depth, depth);
    // If the probed lists ran out of codes, none was left out.
    if (own.back() == INFINITY) continue;
    float kth = task.output.distances[(q + 1) * task.k - 1];
    if (task.output.form != kernels::OutputForm::distances) {
      kth = KeyScale(snapshot.settings.metric, snapshot.stores.primary().layout().decoded_element(),
                     queries, q)(kth);
    }
    const double first = estimate(own.front());
    const double range = estimate(own.back()) - first;
    if (!(std::abs(in_frame(snapshot, queries, q, kth) - first) < most_ranges * range))
      doubtful.push_back(q);
  }
  return doubtful;
}

}  // namespace halfnn::engine
