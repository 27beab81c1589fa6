// Numbers and shapes that have broken other engines.
#include <algorithm>
#include <set>

#include "support/backends.hpp"
#include "support/oracle.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Shapes, variants());

TEST_P(Shapes, EveryDimensionEqualsTheOracle) {
  for (const int dim : {1, 3, 25, 64, 65, 128, 129, 192, 256, 257, 784, 960, 1100}) {
    const Bytes rows = uniform(700, dim, dim);
    const Bytes queries = uniform(75, dim, dim + 1);
    const Neighbors expected = oracle(rows, queries, 10);
    EXPECT_TRUE(same(search(build(rows), queries.view(), {}), expected)) << dim;
    EXPECT_TRUE(same(search(build(rows, {.lists = 9}), queries.view(), {.recall = 1}), expected))
        << dim;
  }
}

TEST_P(Shapes, TheWidestRowsHoldTheLargestDistances) {
  Bytes rows = uniform(70, max_dim, 1, 2);
  rows.add(std::vector<std::uint8_t>(max_dim, 255));
  rows.add(std::vector<std::uint8_t>(max_dim, 0));
  const Bytes queries = rows.slice(68, 4);
  for (const int k : {3, 72}) {
    const auto index = build(rows, {.metric = Metric::sqeuclidean, .lists = 2});
    EXPECT_TRUE(same(search(index, queries.view(), {.k = k, .probes = 2}),
                     oracle(rows, queries, k, Metric::sqeuclidean)));
  }
}

TEST_P(Shapes, DistancesAboveTwoToThe24ThatDifferByOneAreRanked) {
  Bytes rows{784, std::vector<std::uint8_t>(std::size_t{2} * 784, 255)};
  rows.values[0] = 1;
  rows.values[784] = 0;
  const Bytes query{784, std::vector<std::uint8_t>(784)};
  EXPECT_EQ(search(build(rows), query.view(), {.k = 2}).ids, (std::vector<std::int64_t>{1, 0}));
  EXPECT_EQ(search(build(rows), as_floats(query).view(), {.k = 1}).ids[0], 1);
}

TEST_P(Shapes, FloatQueriesAreNotRounded) {
  const auto index = build({2, {17, 0, 18, 0, 0, 0}}, {.metric = Metric::sqeuclidean});
  const Floats queries{2, {17.5, 0, -3, 0, 17.75, 0, 18, 0, 300, 0}};
  const Neighbors found = search(index, queries.view(), {.k = 2});
  EXPECT_EQ(found.ids, (std::vector<std::int64_t>{0, 1, 2, 0, 1, 0, 1, 0, 1, 0}));
  EXPECT_EQ(found.distances,
            (std::vector<float>{0.25, 0.25, 9, 400, 0.0625, 0.5625, 0, 1, 79'524, 80'089}));
}

TEST_P(Shapes, FloatQueriesMatchTheOracle) {
  for (const int dim : {1, 25, 129}) {
    const Bytes rows = uniform(3000, dim, 1);
    Floats queries = as_floats(uniform(20, dim, 2), -3.3F);
    queries.add(as_floats(uniform(20, dim, 3)).values);
    queries.add(as_floats(uniform(3, dim, 4), 1e6F).values);
    const auto index = build(rows, {.lists = 12});
    EXPECT_TRUE(nearly_true(search(index, queries.view(), {.k = 30, .recall = 1}), as_floats(rows),
                            queries));
  }
}

TEST_P(Shapes, TooFewRowsArePaddedWithMinusOne) {
  const Bytes queries = uniform(5, 8, 1);
  for (const int count : {0, 1, 3}) {
    for (const Kind kind : {Kind::exact, Kind::ivf_flat}) {
      const Bytes rows = uniform(count, 8, 2);
      const auto index = build(rows, {.kind = kind});
      EXPECT_TRUE(same(search(index, queries.view(), {}), oracle(rows, queries, 10)));
      const Floats fractions = as_floats(queries, 0.5);
      EXPECT_TRUE(nearly_true(search(index, fractions.view(), {}), as_floats(rows), fractions));
      EXPECT_TRUE(search(index, queries.slice(0, 0).view(), {}).ids.empty());
    }
  }
}

TEST_P(Shapes, OneProbeOfShortListsStillGivesKDistinctIds) {
  const auto index = build(uniform(2000, 16, 1), {.lists = 200});
  const Neighbors found = search(index, uniform(50, 16, 2).view(), {.k = 100, .probes = 1});
  for (std::int64_t q = 0; q < found.queries; ++q) {
    const std::set<std::int64_t> ids(found.ids_of(q).begin(), found.ids_of(q).end());
    EXPECT_EQ(ids.size(), 100);
    EXPECT_GE(*ids.begin(), 0);
  }
}

TEST_P(Shapes, EveryKEqualsTheOracle) {
  const Bytes rows = uniform(25'000, 12, 1, 6);
  const Bytes queries = uniform(9, 12, 2, 6);
  const auto exact = build(rows);
  const auto ivf = build(rows, {.lists = 16});
  for (const int k : {1, 32, 33, 128, 129, 193, 512, 513, 1025, 2048, 2049, 20'000, 100'000}) {
    const Neighbors expected = oracle(rows, queries, k);
    EXPECT_TRUE(same(search(exact, queries.view(), {.k = k}), expected)) << k;
    EXPECT_TRUE(same(search(ivf, queries.view(), {.k = k, .probes = 999}), expected)) << k;
  }
}

TEST_P(Shapes, RowsSortedFromFarthestToNearest) {
  const Bytes shuffled = uniform(30'000, 16, 1);
  const Bytes queries = uniform(1, 16, 2).repeated(40);
  const Neighbors order = oracle(shuffled, queries.slice(0, 1), shuffled.rows());
  Bytes rows{16, {}};
  for (auto id = order.ids.rbegin(); id != order.ids.rend(); ++id) rows.add(shuffled.row(*id));
  for (const int k : {10, 100}) {
    SearchReport report;
    EXPECT_TRUE(same(search(build(rows), queries.view(), {.k = k, .report = &report}),
                     oracle(rows, queries, k)));
    // A weak bound would show as a flood of survivors.
    EXPECT_LE(report.survivors / queries.rows(), rows.rows() / 10);
  }
}

TEST_P(Shapes, FewerDistinctRowsThanLists) {
  const Bytes queries = uniform(30, 24, 1);
  for (const Bytes& rows : {uniform(10, 24, 2).repeated(100), uniform(20, 24, 3)}) {
    const auto index = build(rows, {.lists = 64});
    EXPECT_TRUE(same(search(index, queries.view(), {.recall = 1}), oracle(rows, queries, 10)));
    const Bytes own = rows.slice(0, 10);
    EXPECT_TRUE(same(search(index, own.view(), {.k = 1}), oracle(rows, own, 1)));
  }
}

HALFNN_SUITE(LargeShapes, devices());

TEST_P(LargeShapes, OneRepeatedRowGivesTheLowestIdsInBoundedMemory) {
  const Bytes rows = uniform(1, 16, 1).repeated(20'000);
  // Only a GPU holds the survivors of a whole batch at once.
  const Bytes queries = uniform(on_gpu() ? 10'000 : 500, 16, 2);
  SearchReport report;
  const Neighbors found =
      search(build(rows, {.lists = 256}), queries.view(), {.k = 100, .report = &report});
  for (std::int64_t i = 0; i < std::ssize(found.ids); ++i) ASSERT_EQ(found.ids[i], i % 100);
  EXPECT_LE(report.scratch_bytes, 1 << 30);
}

TEST_P(LargeShapes, HugeBatchesEqualSmallOnes) {
  const auto index = build(uniform(2000, 8, 1), {.lists = 20});
  const Bytes queries = uniform(200'000, 8, 2);
  const SearchOptions options{.k = 3, .probes = 2};
  Neighbors expected{0, options.k, {}, {}};
  for (std::int64_t first = 0; first < queries.rows(); first += 1000) {
    const Neighbors part = search(index, queries.slice(first, 1000).view(), options);
    std::ranges::copy(part.ids, std::back_inserter(expected.ids));
    std::ranges::copy(part.distances, std::back_inserter(expected.distances));
  }
  for (const std::int64_t count : {200'000, 65'536, 65'535, 1}) {
    expected.ids.resize(count * options.k);
    EXPECT_TRUE(same(search(index, queries.slice(0, count).view(), options), expected)) << count;
  }
}

}  // namespace
}  // namespace halfnn::testing
