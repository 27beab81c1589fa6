#include "oracle.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace halfnn::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

double true_distance(std::span<const float> row, std::span<const float> query, Metric metric) {
  if (metric == Metric::sqeuclidean) return squared_distance(row, query);
  if (metric == Metric::euclidean) return std::sqrt(squared_distance(row, query));
  double product = 0;
  double row_squares = 0;
  double query_squares = 0;
  for (std::size_t d = 0; d < row.size(); ++d) {
    product += static_cast<double>(row[d]) * query[d];
    row_squares += static_cast<double>(row[d]) * row[d];
    query_squares += static_cast<double>(query[d]) * query[d];
  }
  if (metric == Metric::ip) return -product;
  if (row_squares == 0 || query_squares == 0) return 1;
  return 1 - product / std::sqrt(row_squares * query_squares);
}

Neighbors oracle(const Floats& rows, const Floats& queries, std::int64_t k, Metric metric,
                 const Candidates& candidates) {
  Neighbors result{queries.rows(), k, std::vector<std::int64_t>(queries.rows() * k, -1),
                   std::vector(queries.rows() * k, std::numeric_limits<float>::infinity())};
  std::vector<std::int64_t> ids(rows.rows());
  std::iota(ids.begin(), ids.end(), 0);
  std::vector<std::pair<double, std::int64_t>> hits;
  for (std::int64_t q = 0; q < queries.rows(); ++q) {
    if (candidates) ids = candidates(q);
    hits.clear();
    for (const std::int64_t id : ids) {
      hits.emplace_back(true_distance(rows.row(id), queries.row(q), metric), id);
    }
    const std::int64_t kept = std::min(k, std::ssize(hits));
    std::partial_sort(hits.begin(), hits.begin() + kept, hits.end());
    for (std::int64_t i = 0; i < kept; ++i) {
      result.ids[q * k + i] = hits[i].second;
      result.distances[q * k + i] = static_cast<float>(hits[i].first);
    }
  }
  return result;
}

AssertionResult same(const Neighbors& found, const Neighbors& expected) {
  if (found.k != expected.k || found.ids.size() != expected.ids.size()) {
    return AssertionFailure() << "the shapes differ";
  }
  for (std::int64_t i = 0; i < std::ssize(found.ids); ++i) {
    if (found.ids[i] == expected.ids[i] && found.distances[i] == expected.distances[i]) continue;
    return AssertionFailure() << "query " << i / found.k << ", rank " << i % found.k << ": id "
                              << found.ids[i] << " at " << found.distances[i] << ", expected id "
                              << expected.ids[i] << " at " << expected.distances[i];
  }
  return AssertionSuccess();
}

AssertionResult nearly_true(const Neighbors& found, const Floats& rows, const Floats& queries,
                            Metric metric, const Candidates& candidates) {
  const Neighbors expected = oracle(rows, queries, found.k, metric, candidates);
  const auto near = [&](float a, float b) {
    return std::nextafter(a, b) == b || (metric == Metric::cosine && std::abs(a - b) < 1e-14F);
  };
  for (std::int64_t q = 0; q < queries.rows(); ++q) {
    std::pair previous(-std::numeric_limits<float>::infinity(), std::int64_t{-1});
    for (std::int64_t i = 0; i < found.k; ++i) {
      const std::int64_t id = found.ids_of(q)[i];
      const float distance = found.distances_of(q)[i];
      const bool right =
          expected.ids_of(q)[i] < 0
              ? id == -1 && std::isinf(distance)
              : id >= 0 && id < rows.rows() && near(distance, expected.distances_of(q)[i]) &&
                    near(distance, true_distance(rows.row(id), queries.row(q), metric)) &&
                    std::exchange(previous, {distance, id}) < std::pair(distance, id);
      if (right) continue;
      return AssertionFailure() << "query " << q << ", rank " << i << ": id " << id << " at "
                                << distance << ", expected id " << expected.ids_of(q)[i] << " at "
                                << expected.distances_of(q)[i];
    }
  }
  return AssertionSuccess();
}

double recall_of(const Neighbors& found, const Neighbors& truth) {
  std::int64_t hits = 0;
  for (std::int64_t q = 0; q < found.queries; ++q) {
    const float last = truth.distances_of(q)[found.k - 1];
    hits += std::ranges::count_if(found.distances_of(q), [&](float d) { return d <= last; });
  }
  return static_cast<double>(hits) / static_cast<double>(found.ids.size());
}

}  // namespace halfnn::testing
