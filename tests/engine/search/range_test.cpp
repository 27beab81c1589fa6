// Every row within a radius.
#include <limits>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/model.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Range, with_remote(devices()));

constexpr float infinity = std::numeric_limits<float>::infinity();

RangeNeighbors within(const Neighbors& ranked, float radius) {
  RangeNeighbors kept{{0}, {}, {}};
  for (std::int64_t q = 0; q < ranked.queries; ++q) {
    for (std::int64_t i = 0; i < ranked.k; ++i) {
      if (ranked.ids_of(q)[i] < 0 || ranked.distances_of(q)[i] > radius) break;
      kept.ids.push_back(ranked.ids_of(q)[i]);
      kept.distances.push_back(ranked.distances_of(q)[i]);
    }
    kept.offsets.push_back(std::ssize(kept.ids));
  }
  return kept;
}

bool equal(const RangeNeighbors& a, const RangeNeighbors& b) {
  return a.offsets == b.offsets && a.ids == b.ids && a.distances == b.distances;
}

TEST_P(Range, EqualsTheOracleUpToAndIncludingTheRadius) {
  const Bytes rows = clustered(3000, 20, 1);
  const Bytes queries = rows.slice(0, 25);
  for (const Metric metric : {Metric::euclidean, Metric::sqeuclidean, Metric::ip}) {
    const Index index =
        Index::build(rows.view(), {.metric = metric, .lists = 9, .device = device()});
    const Neighbors all = oracle(rows, queries, 3000, metric);
    for (const float radius : {-infinity, all.distances[0], all.distances[31], all.distances[32],
                               all.distances[700], infinity}) {
      EXPECT_TRUE(
          equal(index.range_search(queries.view(), radius, {.recall = 1}), within(all, radius)))
          << radius;
      EXPECT_TRUE(equal(index.range_search(queries.view(), radius, {.recall = 1, .limit = 50}),
                        within(oracle(rows, queries, 50, metric), radius)));
    }
  }
}

TEST_P(Range, HonoursFiltersAndRemovals) {
  const Bytes rows = uniform(600, 5, 1);
  Index index = Index::build(rows.view(), {.device = device()});
  index.remove(counted(0, 300));
  const auto left = [](std::int64_t /*query*/) { return counted(300, 100, 3); };
  EXPECT_TRUE(
      equal(index.range_search(rows.view(), 200, {.filter = Filter::of_ids(counted(0, 200, 3))}),
            within(oracle(rows, rows, 600, Metric::euclidean, left), 200)));
  EXPECT_EQ(index.range_search(rows.slice(0, 2).view(), 9, {.filter = Filter::of_ids({})}).offsets,
            Ids(3, 0));
  EXPECT_EQ(index.range_search(rows.slice(0, 0).view(), 9).offsets, Ids{0});
}

TEST_P(Range, KeepsTheRecallAskedFor) {
  const Bytes all = clustered(20'200, 32, 1);
  const Bytes queries = all.slice(20'000, 200);
  const Index index = Index::build(all.slice(0, 20'000).view(), {.lists = 128, .device = device()});
  const float radius = index.search(queries.view(), {.k = 40}).distances.back();
  const double found = index.range_search(queries.view(), radius).ids.size();
  const double truth = index.range_search(queries.view(), radius, {.recall = 1}).ids.size();
  EXPECT_GT(truth, 1000);
  EXPECT_GE(found / truth, 0.94);
}

TEST_P(Range, CapsAndBadArgumentsAreNamed) {
  const Bytes rows = uniform(max_k + 1, 2, 1);
  const Bytes two = rows.slice(0, 2);
  const Index index = Index::build(rows.view(), {.kind = Kind::exact, .device = device()});
  const auto refuses = [&](ErrorCode code, std::string_view words, float radius,
                           const RangeOptions& options) {
    return fails(code, words, [&] { index.range_search(two.view(), radius, options); });
  };
  EXPECT_TRUE(refuses(ErrorCode::too_many_results, "query 0 has more than 100000", 999, {}));
  EXPECT_TRUE(refuses(ErrorCode::too_many_results, "more than 199 results", 999,
                      {.limit = 100, .max_results = 199}));
  EXPECT_EQ(index.range_search(two.view(), 999, {.limit = 100, .max_results = 200}).ids.size(),
            200);
  EXPECT_TRUE(refuses(ErrorCode::invalid_argument, "NaN", std::nanf(""), {}));
  EXPECT_TRUE(refuses(ErrorCode::invalid_argument, "limit is 0", 1, {.limit = 0}));
  const Floats bad{2, {1, 2, 3, infinity}};
  EXPECT_TRUE(fails(ErrorCode::bad_value, "query 1", [&] { index.range_search(bad.view(), 1); }));
}

}  // namespace
}  // namespace halfnn::testing
