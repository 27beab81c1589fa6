// Nearest neighbours the plain way, in float64, and comparisons with them.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <halfnn/index.hpp>

#include "vectors.hpp"

namespace halfnn::testing {

template <class A, class B>
double squared_distance(std::span<const A> a, std::span<const B> b) {
  double sum = 0;
  for (std::size_t d = 0; d < a.size(); ++d) {
    const double difference = static_cast<double>(a[d]) - static_cast<double>(b[d]);
    sum += difference * difference;
  }
  return sum;
}

/// The ids that a query may find.
using Candidates = std::function<std::vector<std::int64_t>(std::int64_t query)>;

double true_distance(std::span<const float> row, std::span<const float> query, Metric metric);

/// Ranks by float64. With no `candidates`, every row is one.
Neighbors oracle(const Floats& rows, const Floats& queries, std::int64_t k,
                 Metric metric = Metric::euclidean, const Candidates& candidates = {});

inline Neighbors oracle(const Bytes& rows, const Bytes& queries, std::int64_t k,
                        Metric metric = Metric::euclidean, const Candidates& candidates = {}) {
  return oracle(as_floats(rows), as_floats(queries), k, metric, candidates);
}

/// The same ids in the same order, at the same distances to the bit.
::testing::AssertionResult same(const Neighbors& found, const Neighbors& expected);

/// Each distance is its row's and the oracle's, to the last place of a float32, and they ascend
/// with ties to the lower id. For queries that are not ranked in integers.
::testing::AssertionResult nearly_true(const Neighbors& found, const Floats& rows,
                                       const Floats& queries, Metric metric = Metric::euclidean,
                                       const Candidates& candidates = {});

/// The share of results that are no farther than the last true neighbour.
double recall_of(const Neighbors& found, const Neighbors& truth);

}  // namespace halfnn::testing
