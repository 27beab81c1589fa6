// The curves alone give the recall that was asked for, where the queries are like the rows.
#include <halfnn/halfnn.hpp>

#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/model.hpp"
#include "support/recalls.hpp"
#include "update/updates.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(CurvesAlone, devices());

TEST_P(CurvesAlone, CopiesOfTheSampledRowsDoNotFlatterThem) {
  Topics topics(20, 16, 1);
  const Floats queries = topics.draw(2000, 1);
  for (const auto& [metric, copies] :
       {std::pair(Metric::euclidean, 2), std::pair(Metric::cosine, 3),
        std::pair(Metric::euclidean, 80)}) {
    const Floats rows = topics.draw(copies < 10 ? 4000 : 300, 1).repeated(copies);
    const Index index = Index::build(
        rows.view(), {.metric = metric, .lists = 32, .device = device(), .audit = false});
    EXPECT_GE(recall_on(index, queries, {.k = 1, .recall = 0.99}), copies < 10 ? 0.98 : 0.95)
        << copies;
  }
}

TEST_P(CurvesAlone, CopiesDoNotFlatterTheRerankCurvesEither) {
  Topics topics(20, 16, 2);
  const Index index =
      Index::build(topics.draw(3000, 1).repeated(2).view(),
                   {.lists = 1, .device = device(), .code_bytes = 4, .audit = false});
  EXPECT_GE(recall_on(index, topics.draw(1000, 1), {.k = 1, .recall = 0.99}), 0.98);
}

TEST_P(CurvesAlone, ZeroRowsUnderCosineCostNoProbes) {
  Floats rows = Topics(64, 16, 3).draw(6000);
  const BuildOptions options{.metric = Metric::cosine, .lists = 64, .device = device()};
  const std::int64_t usual = Index::build(rows.view(), options).probes_for({.recall = 0.99});
  std::fill_n(rows.values.begin(), 150 * rows.dim, 0);
  EXPECT_LE(Index::build(rows.view(), options).probes_for({.recall = 0.99}), usual + 2);
}

TEST_P(CurvesAlone, KJustPastAGroupOfNearCopiesEvenAfterSaving) {
  const Floats groups = Topics(20, 16, 4).draw(600, 1);
  const auto near = [&](std::int64_t times, std::uint64_t seed) {
    Floats made = groups.repeated(times);
    std::ranges::transform(made.values, normal(made.rows(), 16, seed, 0.03).values,
                           made.values.begin(), std::plus{});
    return made;
  };
  const TemporaryFolder folder;
  for (const Kind kind : {Kind::ivf_flat, Kind::ivf_pq}) {
    const Index built = Index::build(near(12, 1).view(), {.kind = kind, .device = device()});
    built.save(folder / "index");
    const Index index = Index::open(folder / "index", {.device = device(), .audit = false});
    for (const int k : {15, 24, 50}) {
      EXPECT_GE(recall_on(index, near(2, 2), {.k = k, .recall = 0.99}), 0.98) << k;
      EXPECT_EQ(index.probes_for({.k = k}), built.probes_for({.k = k}));
    }
  }
}

TEST_P(CurvesAlone, UpsertsAndRemovalsLeaveTheHeldOutRowsAFairSample) {
  const Floats rows = Topics(20, 8, 5).draw(6000);
  engine::LiveIndex index(build(rows, {.lists = 8}));
  const auto held_from = [&](std::int64_t first, std::int64_t last) {
    return std::ranges::count_if(index.snapshot()->recall.sample.held_out,
                                 [&](auto id) { return id >= first && id < last; });
  };
  const Ids hot = counted(0, 100);
  const std::int64_t before = held_from(0, 100);
  for (int turn = 0; turn < 12; ++turn) engine::add(index, rows.slice(0, 100).view(), {hot, true});
  EXPECT_EQ(held_from(0, 100), before);

  engine::remove(index, counted(0, 4000));
  engine::add(index, rows.slice(0, 2000).view(), {});
  EXPECT_EQ(held_from(0, 4000), 0);
  EXPECT_NEAR(held_from(6000, 8000), held_from(4000, 6000), 100);
}

TEST_P(CurvesAlone, RowsOnNewTopicsAreNoticedLongBeforeTheyAreAQuarter) {
  Topics old(64, 16, 6);
  Topics fresh(300, 16, 7);
  Index index =
      Index::build(old.draw(8000, 0.3).view(), {.lists = 64, .device = device(), .audit = false});
  for (int turn = 0; turn < 18; ++turn) index.add(fresh.draw(100, 0.8).view());
  Floats queries = old.draw(1600, 0.3);
  queries.add(fresh.draw(360, 0.8).values);
  EXPECT_GE(recall_on(index, queries, {.recall = 0.99}), 0.98);
  EXPECT_GE(recall_on(index, queries), 0.94);
}

}  // namespace
}  // namespace halfnn::testing
