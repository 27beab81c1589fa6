// Sizes past 32 bits. These need some 10 GB of memory, and run only if HALFNN_SLOW_TESTS is set.
#include <cstdlib>

#include "support/backends.hpp"
#include "support/oracle.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Slow, devices());

bool wanted() { return std::getenv("HALFNN_SLOW_TESTS") != nullptr; }

TEST_P(Slow, TheNearestRowLiesPastFourGigabytes) {
  if (!wanted()) GTEST_SKIP() << "HALFNN_SLOW_TESTS is not set";
  const Bytes query = uniform(1, 128, 1);
  const Bytes million = uniform(1'000'000, 128, 2);
  Bytes rows{128, {}};
  rows.values.reserve(34 * million.values.size() + 128);
  for (int i = 0; i < 34; ++i) rows.add(million.values);
  rows.add(query.values);
  EXPECT_EQ(search(build(rows, {.kind = Kind::exact}), query.view(), {}).ids[0], 34'000'000);
  const Bytes tuning = million.slice(0, 200);
  const auto index = build(rows, {.lists = 16, .tune_with = tuning.view()});
  EXPECT_EQ(search(index, query.view(), {.probes = 1}).ids[0], 34'000'000);
}

TEST_P(Slow, QueriesTimesListsPass32Bits) {
  if (!wanted()) GTEST_SKIP() << "HALFNN_SLOW_TESTS is not set";
  const Bytes rows = uniform(70'000, 16, 1);
  const Neighbors found =
      search(build(rows, {.lists = 16'384}), rows.repeated(4).view(), {.k = 1, .probes = 2});
  for (std::int64_t q = 0; q < found.queries; ++q) ASSERT_EQ(found.ids[q], q % rows.rows());
}

TEST_P(Slow, TheMostListsAreTrainedAndPicked) {
  if (!wanted() || !on_gpu()) GTEST_SKIP() << "needs HALFNN_SLOW_TESTS, and on a CPU takes hours";
  const Bytes rows = clustered(2'000'000, 32, 1);
  const auto index = build(rows, {.lists = max_lists});
  ASSERT_EQ(index.list_count(), max_lists);
  const Bytes queries = rows.slice(0, 2000);
  EXPECT_EQ(search(index, queries.view(), {.k = 1, .probes = 1}).ids[1999], 1999);
  EXPECT_GE(
      recall_of(search(index, queries.view(), {}), search(index, queries.view(), {.recall = 1})),
      0.94);
}

}  // namespace
}  // namespace halfnn::testing
