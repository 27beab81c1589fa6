// The probes chosen for a recall reach it, and are nearly the fewest that do.
#include "search/search.hpp"
#include "support/backends.hpp"
#include "support/oracle.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Recall, devices());

template <class Queries>
void expect_calibrated(const engine::Snapshot& index, const Queries& queries) {
  const Neighbors truth = search(index, queries.view(), {.k = 100, .recall = 1});
  for (const int k : {1, 10, 30, 100}) {
    for (const double target : {0.8, 0.95, 0.99}) {
      SCOPED_TRACE("k " + std::to_string(k) + ", recall " + std::to_string(target));
      EXPECT_GE(recall_of(search(index, queries.view(), {.k = k, .recall = target}), truth),
                target - 0.01);
      const int fewer = engine::choose_effort(index, {.k = k, .recall = target}).probes * 3 / 4 - 1;
      if (fewer < 1 || k == 30) continue;  // Between the measured k, probes err high.
      EXPECT_LT(recall_of(search(index, queries.view(), {.k = k, .probes = fewer}), truth), target);
    }
  }
}

TEST_P(Recall, QueriesDrawnLikeTheRows) {
  const Bytes all = clustered(68'000, 24, 1);
  const auto index = build(all.slice(0, 60'000));
  EXPECT_EQ(index.settings.kind, Kind::ivf_flat);
  expect_calibrated(index, all.slice(60'000, 8000));
}

TEST_P(Recall, RowsWithNoStructure) {
  expect_calibrated(build(uniform(20'000, 16, 2), {.lists = 100}), uniform(8000, 16, 3));
}

TEST_P(Recall, QueriesDrawnLikeTheTuningOnes) {
  const Bytes rows = clustered(30'000, 24, 4);
  const Bytes tuning = uniform(5000, 24, 5);
  const Bytes queries = uniform(8000, 24, 6);
  const auto tuned = build(rows, {.lists = 128, .tune_with = tuning.view()});
  expect_calibrated(tuned, queries);
  EXPECT_GT(engine::choose_effort(tuned, {}).probes,
            engine::choose_effort(build(rows, {.lists = 128}), {}).probes);
}

/// Centred clusters, each row times a log-normal factor.
Floats of_unequal_lengths(std::int64_t count, double spread) {
  Floats rows = as_floats(clustered(count, 24, 8), -128);
  const Floats factors = normal(count, 1, 9, spread);
  for (std::size_t i = 0; i < rows.values.size(); ++i)
    rows.values[i] *= std::exp(factors.values[i / 24]);
  return rows;
}

TEST_P(Recall, CosineAndInnerProductNeedFewListsWhateverTheRowsLengths) {
  for (const double spread : {0.0, 0.5, 2.0}) {
    const Floats all = of_unequal_lengths(36'000, spread);
    for (const Metric metric : {Metric::cosine, Metric::ip}) {
      SCOPED_TRACE(std::string(name_of(metric)) + ", spread " + std::to_string(spread));
      const auto index = build(all.slice(0, 30'000), {.metric = metric, .lists = 128});
      expect_calibrated(index, all.slice(30'000, 4000));
      EXPECT_LE(engine::choose_effort(index, {}).probes, 16);
    }
  }
}

TEST_P(Recall, KPastTheLastCurve) {
  const Bytes all = clustered(30'100, 16, 7);
  const auto index = build(all.slice(0, 30'000), {.lists = 128});
  const Bytes queries = all.slice(30'000, 100);
  for (const int k : {1000, 1500, 8000}) {
    EXPECT_GE(recall_of(search(index, queries.view(), {.k = k}),
                        search(index, queries.view(), {.k = k, .recall = 1})),
              0.94);
  }
}

TEST(RecallCurve, HoldsTheMeanAndItsErrorAtEachProbeCount) {
  // Two queries; the third neighbour of each is beyond k.
  const auto curve = engine::RecallCurve::measure(std::vector{0, 0, 1, 2, 0, 1}, 3, 2, 3);
  EXPECT_EQ(curve.means, (std::vector<float>{0.75, 0.75, 1}));
  EXPECT_FLOAT_EQ(curve.errors[0], 0.25F / std::sqrt(2.0F));
  EXPECT_EQ(curve.errors[2], 0);
}

TEST(RecallCurve, AnUnsureMeanCostsMoreProbes) {
  engine::RecallCurve curve{1, {0.9F, 0.95F, 0.97F, 1}, {0, 0.001F, 0.001F, 0}};
  EXPECT_EQ(curve.probes_for(0.95), 2);
  curve.errors[1] = 0.01F;
  EXPECT_EQ(curve.probes_for(0.95), 3);
}

}  // namespace
}  // namespace halfnn::testing
