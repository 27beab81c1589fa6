// Converts one query's keys into the distances that they stand for.
#pragma once

#include <cstdint>

#include "base/input.hpp"
#include "kernels/ranking.hpp"

namespace halfnn::engine {

constexpr kernels::Distance distance_of(Metric metric) {
  return metric == Metric::euclidean ? kernels::Distance::root : kernels::Distance::metric;
}

class KeyScale {
 public:
  /// Converts the keys of query `q` against rows of type `storage`. `queries` is in host memory.
  KeyScale(Metric metric, kernels::Element storage, const kernels::Matrix& queries, std::int64_t q)
      : ranking_{.metric = metric == Metric::ip ? kernels::Metric::ip : kernels::Metric::l2,
                 .ranked_by = distance_of(metric)},
        facts_{.in_integers = is_integral(storage) && metric != Metric::cosine &&
                              (is_integral(queries.element) || holds_bytes(queries, q))} {}

  float operator()(float key) const {
    return ranking_.distance(facts_, kernels::bits_as<std::uint32_t>(key));
  }

 private:
  kernels::Ranking ranking_;
  kernels::QueryFacts facts_;
};

}  // namespace halfnn::engine
