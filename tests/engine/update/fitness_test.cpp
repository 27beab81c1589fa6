// An index trains itself again as it grows and drifts, within what its user has named.
#include <halfnn/halfnn.hpp>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/model.hpp"
#include "support/recalls.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Fitness, devices());
HALFNN_SUITE(FitnessOnADevice, with_remote({"cuda"}));

void add_in_parts(Index& index, const Bytes& rows, std::int64_t each) {
  for (std::int64_t first = 0; first < rows.rows(); first += each)
    index.add(rows.slice(first, each).view());
}

TEST_P(Fitness, ACreatedIndexGetsListsOnceItIsLargeEvenAfterSaving) {
  const Bytes rows = clustered(52'000, 16, 1);
  Index index = Index::create(16, {.metric = Metric::cosine, .device = device()});
  EXPECT_EQ(index.search(rows.slice(0, 1).view(), {.k = 1}).ids, Ids{-1});
  add_in_parts(index, rows.slice(0, 40'000), 4000);
  EXPECT_EQ(index.info().kind, Kind::exact);
  const TemporaryFolder folder;
  index.save(folder / "index");
  index = Index::open(folder / "index", {.device = device()});
  add_in_parts(index, rows.slice(40'000, 12'000), 4000);

  const IndexInfo info = index.info();
  EXPECT_TRUE(info.kind == Kind::ivf_flat && info.metric == Metric::cosine &&
              info.storage == Element::u8);
  EXPECT_NEAR(info.lists, std::sqrt(52'000), 100);
  EXPECT_EQ(index.fetch(index.ids()), as_floats(rows).values);
  EXPECT_TRUE(fails(invalid, "dimension", [&] { Index::create(0); }));
}

TEST_P(Fitness, AnIndexThatABuildMadeExactStaysExactAndHintsOnce) {
  const Bytes rows = clustered(56'000, 8, 1);
  for (const Kind kind : {Kind::automatic, Kind::exact}) {
    Index index = Index::build(rows.slice(0, 100).view(), {.kind = kind, .device = device()});
    EXPECT_EQ(times_told("compacting it with retrain", [&] { add_in_parts(index, rows, 2000); }),
              kind == Kind::automatic ? 1 : 0);
    EXPECT_EQ(index.info().kind, Kind::exact);
  }
  Index named = Index::create(8, {.kind = Kind::exact, .device = device()});
  named.add(rows.view());
  EXPECT_EQ(named.info().kind, Kind::exact);
}

TEST_P(Fitness, AutomaticListsFitTheSizeAndOthersKeepTheirNumber) {
  const Bytes rows = clustered(16'000, 16, 1);
  const auto lists_after_growth = [&](BuildOptions options, bool probes) {
    options.device = device();
    Index index = Index::build(rows.slice(0, 1100).view(), options);
    if (probes) {
      index.search(rows.slice(0, 1).view(), {.probes = 4});
      const TemporaryFolder folder;
      index.save(folder / "index");
      index = Index::open(folder / "index", {.device = device()});
    }
    add_in_parts(index, rows, 1000);
    return index.info().lists;
  };
  EXPECT_NEAR(lists_after_growth({.kind = Kind::ivf_flat}, false), std::sqrt(17'100), 30);
  EXPECT_EQ(lists_after_growth({.kind = Kind::ivf_flat}, true), 33);
  EXPECT_EQ(lists_after_growth({.lists = 20}, false), 20);
}

TEST_P(Fitness, DriftIsMetByTrainingUnlessTheListsWereNamed) {
  const Floats old = Topics(64, 16, 1).draw(4096, 0.3);
  Floats later = Topics(16, 16, 2).draw(2000, 0.1);
  for (float& value : later.values) value = value / 2 + 2;
  const auto longest_after_drift = [&](BuildOptions options) {
    options.device = device();
    Index index = Index::build(old.view(), options);
    for (std::int64_t first = 0; first < later.rows(); first += 200)
      index.add(later.slice(first, 200).view());
    EXPECT_GE(recall_on(index, later.slice(0, 1000)), 0.94);
    return index.info().longest_list;
  };
  EXPECT_LT(2 * longest_after_drift({.kind = Kind::ivf_flat}), longest_after_drift({.lists = 64}));
}

TEST_P(Fitness, TheFrameFollowsRowsOfAnotherScaleOrOffset) {
  for (const auto& [scale, offset] : {std::pair(100.0, 0.0), std::pair(1.0, 300.0)}) {
    Index index = Index::build(normal(2000, 16, 1).view(), {.device = device()});
    const Floats more = normal(20'000, 16, 2, scale, offset);
    if (offset != 0) index.remove(index.ids());
    for (std::int64_t first = 0; first < more.rows(); first += 2000)
      index.add(more.slice(first, 2000).view());
    SearchReport report;
    const Floats queries = normal(600, 16, 3, scale, offset);
    index.search(queries.view(), {.report = &report});
    EXPECT_LT(report.survivors / queries.rows(), 500) << scale;
    EXPECT_EQ(report.retried, 0);
    EXPECT_EQ(index.info().kind, Kind::exact);
  }
}

TEST_P(FitnessOnADevice, RetrainingGivesTheSameIndexWhetherOrNotTheRowsLeaveIt) {
  const Bytes rows = clustered(3000, 32, 1);
  const Bytes queries = clustered(50, 32, 1);
  const auto retrained = [&](Originals originals) {
    Index index = Index::build(
        rows.view(), {.lists = 8, .device = device(), .memory = {.originals = originals}});
    index.compact({.lists = 20});
    EXPECT_EQ(index.fetch(index.ids()), as_floats(rows).values);
    return index.search(queries.view(), {.probes = 1});
  };
  EXPECT_TRUE(same(retrained(Originals::device), retrained(Originals::host)));
}

TEST_P(FitnessOnADevice, AnIndexWithNoRoomForASecondCopyOnlyHints) {
  const Floats rows = normal(7000, 256, 1);
  Index index =
      Index::build(rows.slice(0, 1100).view(),
                   {.kind = Kind::ivf_flat, .device = device(), .memory = {.gpu_bytes = 16 << 20}});
  EXPECT_EQ(times_told("no room for a second copy", [&] { index.add(rows.view()); }), 1);
  EXPECT_EQ(index.info().lists, 33);
}

}  // namespace
}  // namespace halfnn::testing
