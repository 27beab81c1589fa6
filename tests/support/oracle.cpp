#include "oracle.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

namespace halfnn::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

Neighbors oracle(const Bytes& rows, const Floats& queries, std::int64_t k, Metric metric,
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
      hits.emplace_back(squared_distance(rows.row(id), queries.row(q)), id);
    }
    const std::int64_t kept = std::min(k, std::ssize(hits));
    std::partial_sort(hits.begin(), hits.begin() + kept, hits.end());
    for (std::int64_t i = 0; i < kept; ++i) {
      const auto squared = static_cast<float>(hits[i].first);
      result.ids[q * k + i] = hits[i].second;
      result.distances[q * k + i] = metric == Metric::euclidean ? std::sqrt(squared) : squared;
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

AssertionResult nearly_true(const Neighbors& found, const Bytes& rows, const Floats& queries) {
  const Neighbors expected = oracle(rows, queries, found.k);
  const auto near = [](double a, double b) { return std::abs(a - b) <= 1e-5 * b; };
  for (std::int64_t q = 0; q < queries.rows(); ++q) {
    std::set<std::int64_t> seen;
    for (std::int64_t i = 0; i < found.k; ++i) {
      const std::int64_t id = found.ids_of(q)[i];
      const float distance = found.distances_of(q)[i];
      const bool right =
          expected.ids_of(q)[i] < 0
              ? id == -1 && std::isinf(distance)
              : id >= 0 && id < rows.rows() && seen.insert(id).second &&
                    near(distance, expected.distances_of(q)[i]) &&
                    near(distance, std::sqrt(squared_distance(rows.row(id), queries.row(q))));
      if (right && (i == 0 || found.distances_of(q)[i - 1] <= distance)) continue;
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
