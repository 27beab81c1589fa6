// Searches get the recall that they ask for, on queries that are unlike the rows.
#include <halfnn/halfnn.hpp>

#include "audit/auditor.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/failing.hpp"
#include "support/files.hpp"
#include "support/model.hpp"
#include "support/on_device.hpp"
#include "support/recalls.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Audits, devices());
HALFNN_SUITE(AuditsOnADevice, with_remote({"cuda"}));

/// Rows on some topics, and queries on those topics or on others.
struct Corpus {
  static constexpr std::int64_t dim = 16;

  Topics known{64, dim, 1};
  Topics others{1000, dim, 2};
  Floats rows = known.draw(6000, 0.4);

  Floats easy(std::int64_t count) { return known.draw(count, 0.4); }
  Floats hard(std::int64_t count) { return others.draw(count, 0.1); }

  Index index(Device device, BuildOptions options = {}) const {
    options.device = device;
    if (options.kind == Kind::automatic) options.lists = 64;
    return Index::build(rows.view(), options);
  }
};

TEST_P(Audits, TheFirstLargeBatchGetsItsRecallWithEveryMetricAndKind) {
  Corpus corpus;
  const Floats queries = corpus.hard(1000);
  for (const BuildOptions& options :
       std::vector<BuildOptions>{{.metric = Metric::euclidean},
                                 {.metric = Metric::cosine},
                                 {.metric = Metric::ip},
                                 {.metric = Metric::sqeuclidean, .code_bytes = 4},
                                 {.metric = Metric::cosine, .quantize = Element::i8},
                                 {.memory = {.originals = Originals::file, .host_bytes = 0}}}) {
    const Index index = corpus.index(device(), options);
    for (const auto& [k, recall] : {std::pair(1, 0.95), std::pair(10, 0.95), std::pair(25, 0.99)}) {
      SCOPED_TRACE(std::string(name_of(options.metric)) + ", k " + std::to_string(k));
      const double got = recall_on(index, queries, {.k = k, .recall = recall});
      EXPECT_GE(got, recall - 0.01);
      EXPECT_LT(index.probes_for({.k = k, .recall = recall}), 40);
    }
    EXPECT_TRUE(std::ranges::any_of(index.info().audits, &IndexInfo::Audit::raised));
  }
}

TEST_P(Audits, WithoutThemTheSameQueriesFallShortAndResultsRepeat) {
  Corpus corpus;
  const Floats queries = corpus.hard(1000);
  const Index plain = corpus.index(device(), {.audit = false});
  const Neighbors first = plain.search(queries.view());
  EXPECT_LT(recall_on(plain, queries), 0.85);
  EXPECT_TRUE(same(search_in_batches(plain, queries, {}, 7), first));
  EXPECT_TRUE(plain.info().audits.empty());

  const Index audited = corpus.index(device());
  audited.search(queries.view());
  EXPECT_TRUE(same(audited.search(queries.view(), {.probes = plain.probes_for({})}), first));
}

TEST_P(Audits, QueriesLikeTheRowsGetTheResultsOfTheCurves) {
  Corpus corpus;
  const Index audited = corpus.index(device());
  const Index plain = corpus.index(device(), {.audit = false});
  for (const std::int64_t batch : {2000, 50, 1000, 1, 1000}) {
    const Floats queries = corpus.easy(2000);
    EXPECT_TRUE(same(search_in_batches(audited, queries, {}, batch), plain.search(queries.view())))
        << batch;
  }
  ASSERT_EQ(audited.info().audits.size(), 1);
  EXPECT_FALSE(audited.info().audits.front().raised);
}

TEST_P(Audits, EffortFollowsTheQueriesUpAndDownWithinTwoThousand) {
  Corpus corpus;
  for (const std::int64_t batch : {1, 40, 999}) {
    SCOPED_TRACE(batch);
    const Index index = corpus.index(device());
    const std::int64_t usual = index.probes_for({});
    search_in_batches(index, corpus.easy(1500), {}, batch);
    const auto change = [&] {
      search_in_batches(index, corpus.hard(1998), {}, batch);
      EXPECT_GE(recall_on(index, corpus.hard(999), {}, batch), 0.94);
      search_in_batches(index, corpus.easy(1998), {}, batch);
      EXPECT_EQ(index.probes_for({}), usual);
    };
    EXPECT_EQ(times_told("an audit raised the effort for recall 0.95 at k = 10", change), 1);
    EXPECT_EQ(times_told("an audit", change), 0);
  }
}

TEST_P(Audits, EachLargeBatchGetsItsRecallWhateverCameBefore) {
  Corpus corpus;
  const Index index = corpus.index(device());
  const std::int64_t usual = index.probes_for({});
  for (const std::int64_t hard : {0, 1500, 0, 300, 1500}) {
    Floats queries = corpus.easy(1500 - hard);
    queries.add(corpus.hard(hard).values);
    EXPECT_GE(recall_on(index, queries), 0.94) << hard;
    EXPECT_TRUE(hard > 0 || index.probes_for({}) == usual);
  }
}

TEST_P(Audits, TiesAreNoEvidenceOfAShortfall) {
  Corpus corpus;
  const Index index = corpus.index(device(), {.metric = Metric::cosine});
  Floats queries = corpus.easy(1000);
  std::fill_n(queries.values.begin(), 300 * Corpus::dim, 0);
  index.search(queries.view());
  EXPECT_FALSE(index.info().audits.at(0).raised);
}

TEST_P(Audits, ADeeperSearchStandsInForTheExactOneOnAHugeIndex) {
  Corpus corpus;
  for (BuildOptions options : std::vector<BuildOptions>{{}, {.quantize = Element::i8}}) {
    options.lists = 750;
    const engine::Snapshot index = build(corpus.rows, options);
    for (const std::int64_t hard : {150, 1000}) {
      Floats queries = corpus.easy(1000 - hard);
      queries.add(corpus.hard(hard).values);
      const engine::Finding finding =
          engine::audit(index, engine::checked(queries.view(), "query"), {.k = 3, .recall = 0.99},
                        {.most_exact_bytes = 0});
      const Neighbors found = engine::search_on_host(
          index, engine::checked(queries.view(), "query"), 3, finding.effort);
      EXPECT_GE(recall_of(found, search(index, queries.view(), {.k = 3, .recall = 1})), 0.98)
          << hard;
      EXPECT_LT(finding.effort.probes, 200);
    }
  }
}

TEST_P(Audits, AFewQueriesCanBeAuditedAtOnce) {
  Corpus corpus;
  EXPECT_GE(recall_on(corpus.index(device()), corpus.hard(60), {.audit_at_once = true}), 0.94);
}

TEST_P(Audits, ABatchersQueriesAreAudited) {
  Corpus corpus;
  const Index index = corpus.index(device());
  const Batcher batcher(index, {.k = 5, .recall = 0.9});
  const Floats queries = corpus.hard(1400);
  for (std::int64_t q = 0; q < queries.rows(); ++q) batcher.search(queries.slice(q, 1).view());
  const IndexInfo::Audit audit = index.info().audits.at(0);
  EXPECT_TRUE(audit.raised && audit.k == 5 && audit.recall == 0.9);
  EXPECT_EQ(audit.probes, index.probes_for({.k = 5, .recall = 0.9}));
  EXPECT_NEAR(recall_on(index, corpus.hard(900), {.k = 5, .probes = audit.probes}), audit.measured,
              5 * audit.error);
}

TEST_P(Audits, NewRowsSetOffAnAuditThoughTheQueriesStayTheSame) {
  Corpus corpus;
  Index index = corpus.index(device());
  const Floats queries = corpus.hard(1000);
  index.search(queries.view());
  const double before = index.info().audits.at(0).measured;
  index.add(corpus.hard(400).view());
  EXPECT_GE(recall_on(index, queries), 0.94);
  EXPECT_NE(index.info().audits.at(0).measured, before);
}

TEST_P(Audits, UpdatesThatLeaveTheRecallAloneSoonStopSettingThemOff) {
  Corpus corpus;
  Index index = corpus.index(device());
  const auto audits_in_ten_updates = [&] {
    return std::ssize(messages_of(LogLevel::debug, [&] {
      for (int turn = 0; turn < 10; ++turn) {
        index.add(corpus.easy(130).view());
        search_in_batches(index, corpus.easy(1280), {.recall = 0.5}, 160);
      }
    }));
  };
  EXPECT_GE(audits_in_ten_updates(), 8);
  EXPECT_LE(audits_in_ten_updates(), 1);
}

TEST_P(Audits, APreparedFilterHasAuditsOfItsOwn) {
  Corpus corpus;
  const Index index = corpus.index(device(), {.quantize = Element::i8});
  const Filter even = index.prepare(Filter::of_ids(counted(0, 3000, 2)));
  const std::int64_t usual = index.probes_for({.filter = even});
  EXPECT_GE(recall_on(index, corpus.hard(1000), {.filter = even}), 0.94);
  EXPECT_GT(index.probes_for({.filter = even}), usual);
  EXPECT_TRUE(index.info().audits.empty());
}

TEST_P(Audits, RangeSearchFindsItsShareOfTheRowsInRange) {
  Corpus corpus;
  const Floats queries = corpus.hard(1000);
  const auto share_found = [&](const Index& index) {
    const auto hits = [&](double recall) {
      return static_cast<double>(
          index.range_search(queries.view(), 3.3F, {.recall = recall}).ids.size());
    };
    return hits(0.99) / hits(1);
  };
  EXPECT_LT(share_found(corpus.index(device(), {.audit = false})), 0.98);
  const Index index = corpus.index(device());
  EXPECT_GE(share_found(index), 0.98);
  EXPECT_TRUE(index.info().audits.at(0).range);
}

TEST_P(Audits, WithoutTheOriginalsOnlyTheListsAreAuditedAndTheUserIsTold) {
  Corpus corpus;
  const Index index = corpus.index(
      device(), {.quantize = Element::i8, .memory = {.originals = Originals::dropped}});
  const Floats queries = corpus.hard(1000);
  Neighbors found;
  EXPECT_EQ(times_told("audits check only that enough lists are probed",
                       [&] { found = index.search(queries.view(), {.recall = 0.9}); }),
            1);
  EXPECT_GE(recall_of(found, index.search(queries.view(), {.probes = max_lists})), 0.9);
  EXPECT_TRUE(index.info().audits.at(0).lists_only);
  EXPECT_TRUE(index.measure(queries.view(), {.recall = 0.9}).lists_only);
}

TEST_P(Audits, ANamedRerankIsKeptAndAWarningSaysWhenItIsTooShallow) {
  Corpus corpus;
  const Index index = corpus.index(device(), {.code_bytes = 2});
  const SearchOptions options{.rerank = 12};
  EXPECT_EQ(warnings_of([&] { index.search(corpus.hard(1000).view(), options); })
                .back()
                .find("recall 0.95 at k = 10 is out of reach"),
            0);
  EXPECT_EQ(index.info().audits.at(0).rerank, 12);
  EXPECT_LT(index.probes_for(options), 32);
}

TEST_P(Audits, TheyLeaveNoTraceInTheFile) {
  Corpus corpus;
  const Index index = corpus.index(device());
  const TemporaryFolder folder;
  index.save(folder / "before");
  index.search(corpus.hard(1000).view());
  index.search(corpus.hard(100).view(), {.k = 3});
  index.measure(corpus.hard(100).view());
  index.save(folder / "after");
  EXPECT_EQ(contents_of(folder / "after"), contents_of(folder / "before"));
}

TEST_P(Audits, OnlyTheLatestRequestsAreRemembered) {
  Corpus corpus;
  const Index index = corpus.index(device());
  const Floats queries = corpus.easy(2);
  for (int i = 0; i < 300; ++i)
    index.search(queries.view(), {.recall = 0.5 + i * 1e-3, .audit_at_once = true});
  EXPECT_EQ(index.info().audits.size(), 256);
  EXPECT_GT(index.info().audits.front().recall, 0.54);
}

TEST_P(Audits, ABadQueryIsStillNamedByItsRow) {
  Corpus corpus;
  Floats queries = corpus.hard(1000);
  std::fill(queries.values.begin() + 700 * Corpus::dim, queries.values.end(), NAN);
  const Index index = corpus.index(device());
  EXPECT_TRUE(warnings_of([&] {
                EXPECT_TRUE(fails(ErrorCode::bad_value, "query 700 ",
                                  [&] { index.search(queries.view()); }));
              }).empty());
  EXPECT_TRUE(fails(ErrorCode::bad_value, "query 700 ", [&] { index.measure(queries.view()); }));
  EXPECT_GE(recall_on(index, corpus.hard(1000)), 0.94);
}

TEST_P(Audits, MeasureGivesTheRecallThatASearchGets) {
  Corpus corpus;
  const Floats queries = corpus.hard(1200);
  const Index index = corpus.index(device());
  for (const SearchOptions& options :
       std::vector<SearchOptions>{{.k = 7, .probes = 3}, {.recall = 0.9}, {.recall = 1}}) {
    const Measurement measured = index.measure(queries.view(), options);
    EXPECT_TRUE(options.recall == 1 || index.info().audits.empty());
    EXPECT_NEAR(measured.recall, recall_on(index, queries, options), 1e-3);
    EXPECT_EQ(measured.queries, 1200);
    EXPECT_EQ(measured.probes, index.probes_for(options));
    EXPECT_EQ(measured.error == 0, options.recall == 1);
    EXPECT_LT(measured.error, 0.01);
  }
  EXPECT_TRUE(fails(invalid, "no queries", [&] { index.measure(queries.slice(0, 0).view()); }));
}

TEST_P(Audits, TuningFitsTheCurvesAndIsSaved) {
  Corpus corpus;
  Index index = corpus.index(device(), {.audit = false});
  const Floats tuning = corpus.hard(2000);
  index.tune(tuning.view());
  const TemporaryFolder folder;
  index.save(folder / "index");
  index = Index::open(folder / "index", {.device = device(), .audit = false});
  EXPECT_GE(recall_on(index, corpus.hard(1000)), 0.94);
  index.compact({.retrain = true});
  EXPECT_GE(recall_on(index, corpus.hard(1000)), 0.94);
  EXPECT_TRUE(fails(invalid, "no queries", [&] { index.tune(tuning.slice(0, 0).view()); }));
  EXPECT_TRUE(fails(invalid, "8 values", [&] { index.tune(view(tuning.values, 8)); }));
}

TEST_P(Audits, TuningWithoutTheOriginalsWarnsAndLeavesAnIndexThatWorks) {
  Corpus corpus;
  Index index = corpus.index(
      device(),
      {.quantize = Element::i8, .memory = {.originals = Originals::dropped}, .audit = false});
  const std::int64_t usual = index.probes_for({.recall = 0.9});
  EXPECT_TRUE(
      warns_once("only the probes are tuned", [&] { index.tune(corpus.hard(1000).view()); }));
  index.remove(counted(0, 2000));
  const TemporaryFolder folder;
  index.save(folder / "index");
  EXPECT_GT(Index::open(folder / "index", {.device = device()}).probes_for({.recall = 0.9}), usual);
}

TEST_P(AuditsOnADevice, QueriesAndResultsMayLieOnIt) {
  Corpus corpus;
  for (const std::int64_t batch : {1000, 100}) {
    const Index index = corpus.index(device());
    const std::int64_t usual = index.probes_for({});
    const OnDevice<std::int64_t> ids(backend(), Ids(batch * 10));
    const OnDevice<float> distances(backend(), std::vector<float>(batch * 10), 1);
    for (const bool hard : {false, true, false}) {
      for (std::int64_t done = 0; done < 2000; done += batch) {
        const OnDevice<float> queries(backend(),
                                      (hard ? corpus.hard(batch) : corpus.easy(batch)).values, 1);
        index.search(view(queries.span(), Corpus::dim), ids.span(), distances.span());
      }
      EXPECT_EQ(index.probes_for({}) > usual, hard) << batch;
    }
  }
}

TEST_P(AuditsOnADevice, AnAuditThatRunsOutOfMemoryDoesNotFailTheSearch) {
  Corpus corpus;
  const auto failing = std::make_shared<FailingBackend>(compute().backend);
  engine::install_gpu(installed_gpu, failing);
  const Index index = corpus.index(Device::cuda(installed_gpu), {.threads = 1});
  const Floats queries = corpus.hard(1000);
  const Neighbors expected = index.search(queries.view(), {.probes = index.probes_for({})});
  failing->fail_after(1);
  EXPECT_TRUE(warns_once("an audit of recall failed",
                         [&] { EXPECT_TRUE(same(index.search(queries.view()), expected)); }));
}

}  // namespace
}  // namespace halfnn::testing
