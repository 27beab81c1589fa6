// A search gives exactly the nearest rows of the lists that it should probe.
#include "kernels/cuda.hpp"
#include "support/backends.hpp"
#include "support/oracle.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Probing, variants());

::testing::AssertionResult probes_rightly(const engine::Snapshot& index, const Bytes& rows,
                                          const Bytes& queries, int k, int probes) {
  return same(search(index, queries.view(), {.k = k, .probes = probes}),
              oracle(rows, queries, k, index.settings.metric,
                     probed_rows(index, queries.view(), k, probes)))
         << " (k " << k << ", probes " << probes << ")";
}

TEST_P(Probing, ManyListsAndManyProbes) {
  const std::int64_t count = GetParam() == "cpu_portable" ? 3000 : 12'000;
  const Bytes all = clustered(count + 60, 20, 1);
  const Bytes rows = all.slice(0, count);
  const auto index = build(rows, {.lists = 1100});
  for (const int probes : {1, 7, 176, 177, 600, 1099}) {
    EXPECT_TRUE(probes_rightly(index, rows, all.slice(count, 60), 10, probes));
  }
}

TEST_P(Probing, ATableLargeEnoughToShortlistGivesTheScorersLists) {
  if (!on_gpu()) GTEST_SKIP() << "only a GPU shortlists centroids";
  for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
    const Floats rows = as_floats(uniform(12'000, 70, 1, 3), metric == Metric::cosine ? 0.1F : 0);
    const auto index = build(rows, {.metric = metric, .lists = 4200});
    ASSERT_TRUE(index.centroids.table().is_large());
    Floats queries = rows.slice(0, 300);
    queries.values[0] = 1e20;
    for (const int probes : {1, 20, 300}) {
      EXPECT_TRUE(nearly_true(search(index, queries.view(), {.k = 3, .probes = probes}), rows,
                              queries, metric, probed_rows(index, queries.view(), 3, probes)));
    }
    const Neighbors own = search(index, rows.view(), {.k = 1, .probes = 1});
    for (std::int64_t i = 0; i < rows.rows(); ++i) ASSERT_EQ(own.ids[i], i);
  }
}

TEST_P(Probing, ALooseBoundIsTightenedAndTheBatchScannedAgain) {
  if (GetParam() != "cuda") GTEST_SKIP() << "only a GPU bounds from a sample";
  const engine::Compute loose{
      kernels::make_cuda_backend(
          0, {.survivor_capacity = 300, .sample_step = 200, .small_path = false}),
      2};
  for (const Metric metric : {Metric::euclidean, Metric::ip, Metric::cosine}) {
    const Floats rows = as_floats(uniform(100'000, 16, 1));
    const auto index = engine::build(loose, rows.view(), {.metric = metric, .kind = Kind::exact});
    const Floats queries = rows.slice(0, 40);
    SearchReport report;
    EXPECT_TRUE(
        nearly_true(search(index, queries.view(), {.report = &report}), rows, queries, metric));
    EXPECT_GT(report.retried, 0);
    EXPECT_EQ(std::ranges::count(report.stages, "retry", &SearchReport::Stage::name), 0);
  }
}

TEST_P(Probing, LongListsThatManyQueriesShare) {
  for (const int dim : {128, 200, 320}) {
    const Bytes all = clustered(3000, dim, 2);
    const Bytes rows = all.slice(0, 2400);
    EXPECT_TRUE(probes_rightly(build(rows, {.lists = 4}), rows, all.slice(2400, 600), 10, 2));
  }
}

TEST_P(Probing, OnlyATinyBufferNeedsTheRetryPath) {
  const Bytes all = clustered(20'200, 32, 3);
  const Bytes rows = all.slice(0, 20'000);
  const Bytes queries = all.slice(20'000, 200);
  SearchReport report;
  EXPECT_TRUE(same(search(build(rows), queries.view(), {.k = 20, .report = &report}),
                   oracle(rows, queries, 20)));
  EXPECT_EQ(report.retried, GetParam() == "cuda_tiny" ? queries.rows() : 0);
}

}  // namespace
}  // namespace halfnn::testing
