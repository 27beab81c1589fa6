// The bit codes that a default build adds by itself, and what they must not change.
#include <halfnn/halfnn.hpp>

#include "build/bit_choices.hpp"
#include "search/search.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/model.hpp"
#include "support/recalls.hpp"

namespace halfnn::testing {
namespace {

// Whether codes repay themselves depends on the instruction set, so the suite names one.
HALFNN_SUITE(AutomaticCodes, (std::vector<std::string>{"cpu_avx2", "cuda"}));

/// Returns a device by which the public interface finds the back end, for as long as that lives.
Device installed(const std::shared_ptr<kernels::Backend>& backend, int number) {
  engine::install_gpu(installed_gpu + number, backend);
  return Device::cuda(installed_gpu + number);
}

TEST_P(AutomaticCodes, StayWithinTheirShareOfTheMemory) {
  const auto copies = [&](kernels::Element element, int dim, std::int64_t rows = 1'000'000) {
    const engine::Frame frame(backend(), Metric::euclidean, 1, std::vector<float>(dim));
    const auto bits =
        engine::automatic_codes(backend(), engine::Layout(frame, element).shape(), rows, 1024, 0);
    return bits ? bits->copies() : 0;
  };
  using enum kernels::Element;
  EXPECT_EQ(std::tuple(copies(f32, 32), copies(f32, 128), copies(f32, 384), copies(f32, 4096)),
            std::tuple(0, 1, 2, 2));
  EXPECT_EQ(std::tuple(copies(f16, 128), copies(f16, 384), copies(u8, 64), copies(u8, 1024)),
            std::tuple(0, 1, 0, 2));
  EXPECT_EQ(copies(f32, 384, 49'999), 0);
}

TEST_P(AutomaticCodes, ServeOnlySearchesForARecall) {
  constexpr std::int64_t dim = 380;
  const TemporaryFolder folder;
  Topics topics(2000, dim, 1);
  const Floats rows = topics.draw(50'000, 1.3);
  const Floats tuning = topics.draw(400, 1.3);
  const Floats queries = topics.draw(300, 1.3);
  const Device device = installed(compute().backend, 2);
  Index index = Index::create(dim, {.tune_with = tuning.view(), .device = device});
  index.add(rows.view());
  const IndexInfo info = index.info();
  ASSERT_EQ(std::tuple(info.kind, info.code_bits, info.second_lists, info.code_bytes),
            std::tuple(Kind::ivf_flat, 1, true, 0));
  EXPECT_GT(index.measure(queries.slice(0, 1).view()).rerank, 10);
  EXPECT_GT(recall_on(index, queries), 0.935);

  // The same rows and seed give the same lists without the codes.
  index.save(folder / "index");
  Index plain =
      Index::create(dim, {.kind = Kind::ivf_flat, .tune_with = tuning.view(), .device = device});
  plain.add(rows.view());
  EXPECT_EQ(plain.info().code_bits, 0);
  EXPECT_LT(info.memory_bytes, 1.12 * static_cast<double>(plain.info().memory_bytes));
  EXPECT_EQ(index.probes_for({}), plain.probes_for({}));
  const Floats few = queries.slice(0, 30);
  const Filter odd = Filter::of_ids(counted(1, 25'000, 2));
  for (const SearchOptions& options : {SearchOptions{.probes = 3}, {.recall = 1}, {.filter = odd}})
    EXPECT_TRUE(same(index.search(few.view(), options), plain.search(few.view(), options)));
  EXPECT_TRUE(same(index.search(few.view(), {.rerank = 0}), index.search(few.view())));
  EXPECT_TRUE(fails(invalid, "only a compressed index", [&] {
    Index::open(folder / "index", {.memory = {.originals = Originals::dropped}});
  }));

  // Queries on other topics need a greater effort, which the first large batch gets.
  const Floats unlike = Topics(500, dim, 2).draw(1000, 1.3);
  EXPECT_GT(recall_on(index, unlike, {.recall = 0.8}), 0.79);
  EXPECT_TRUE(index.info().audits.front().raised);

  const Filter most = index.prepare(Filter::of_ids(counted(5000, 45'000)));
  EXPECT_GT(index.measure(few.view(), {.filter = most}).rerank, 10);
  EXPECT_GT(recall_on(index, queries, {.filter = most}), 0.935);
  EXPECT_GE(std::ranges::min(index.search(queries.view(), {.filter = most}).ids), 5000);

  EXPECT_EQ(inspect(folder / "index").efforts.size(), info.efforts.size());
  index.compact({.lists = 8});
  EXPECT_EQ(index.info().code_bits, 0);
}

TEST_P(AutomaticCodes, BringMoreListsOnAGpuWhileNamedProbesKeepTheirReach) {
  if (!on_gpu()) GTEST_SKIP() << "only a GPU makes more lists";
  const TemporaryFolder folder;
  Topics topics(3000, 128, 1);
  const Floats rows = topics.draw(270'000, 1.5);
  const Floats queries = topics.draw(500, 1.5);
  const Index usual = Index::build(rows.view(), {.kind = Kind::ivf_flat, .device = device()});
  const Index index = Index::build(rows.view(), {.device = device()});
  ASSERT_EQ(std::tuple(index.info().lists, index.info().lists_per_probe),
            std::tuple(2 * usual.info().lists, 2));
  EXPECT_GE(recall_on(index, queries, {.probes = 4}), recall_on(usual, queries, {.probes = 4}));
  EXPECT_EQ(recall_on(index, queries, {.probes = usual.info().lists}), 1);

  index.save(folder / "index");
  const Index opened = Index::open(folder / "index", {.device = device()});
  EXPECT_TRUE(same(opened.search(queries.view(), {.probes = 4}),
                   index.search(queries.view(), {.probes = 4})));
}

/// Searches with an effort of the test's own, because a small index has no automatic codes. Returns
/// the number of queries that were retried.
std::int64_t search_with(const engine::Effort& effort, const engine::Snapshot& index,
                         const Floats& queries, SearchOptions options, Neighbors& found) {
  SearchReport report;
  options.report = &report;
  const kernels::Matrix matrix = engine::checked(queries.view(), "query");
  found = engine::room_for(queries.rows(), options.k);
  engine::search(index,
                 engine::arrived(index, matrix, options, found.ids.data(), found.distances.data()),
                 options, effort);
  return report.retried;
}

TEST_P(AutomaticCodes, LeaveAGroupOfNearCopiesToTheOriginals) {
  constexpr std::int64_t dim = 256;
  const Floats tuning = normal(300, dim, 1, 1, 0.2);
  const Floats ordinary = tuning.slice(0, 50);
  Floats group = normal(400, dim, 2, 1e-3);
  for (std::size_t i = 0; i < group.values.size(); ++i)
    group.values[i] += 3 * tuning.values[i % dim];
  const Floats others = normal(2000, dim, 3, 1, 0.2);
  Floats rows = others;
  rows.add(group.values);
  const Floats queries = group.slice(0, 50);
  for (const Metric metric : all_metrics) {
    const BuildOptions chosen{.metric = metric, .tune_with = tuning.view(), .code_bits = 1};
    const auto with_group = build(rows, chosen);
    const auto without = build(others, chosen);
    const auto retried = [&](const engine::Snapshot& index, const Floats& some, bool as_keys,
                             Neighbors& found) {
      return search_with({.probes = 1, .scans_codes = true, .depth = 100, .plain_probes = 1}, index,
                         some, {.as_keys = as_keys}, found);
    };
    Neighbors found;
    for (const bool as_keys : {true, false}) {
      EXPECT_EQ(retried(without, ordinary, as_keys, found), 0) << name_of(metric);
      EXPECT_EQ(retried(with_group, queries, as_keys, found), queries.rows()) << name_of(metric);
    }
    EXPECT_EQ(with_group.resources->retries, 2 * queries.rows());
    EXPECT_TRUE(nearly_true(found, rows, queries, metric)) << name_of(metric);
  }
}

TEST_P(AutomaticCodes, ResolveTheFewDoubtsOfALargeBatchAsThoseOfLoneQueries) {
  constexpr std::int64_t dim = 128;
  const Floats ordinary = normal(1100, dim, 1, 1, 0.2);
  Floats group = normal(2000, dim, 2, 1e-3);
  for (std::size_t i = 0; i < group.values.size(); ++i) group.values[i] += ordinary.values[i % dim];
  Floats rows = normal(18'000, dim, 3, 1, 0.2);
  rows.add(group.values);
  // Trained centroids would give the group a list of its own, whose codes could tell its rows
  // apart.
  const Floats centroids = normal(8, dim, 4, 0.3, 0.2);
  const auto index = build(rows, {.code_bits = 1, .centroids = centroids.view()});
  for (const int k : {10, 100}) {
    const engine::Effort effort{
        .probes = 4, .scans_codes = true, .depth = 2 * k + 20, .plain_probes = 4};
    for (const std::int64_t in_doubt : {1, 3, 30}) {
      Floats batch = group.slice(0, in_doubt);
      batch.add(ordinary.values);
      Neighbors together;
      EXPECT_GE(search_with(effort, index, batch, {.k = k}, together), in_doubt);
      Neighbors alone;
      for (std::int64_t q = 0; q < in_doubt; ++q) {
        EXPECT_EQ(search_with(effort, index, batch.slice(q, 1), {.k = k}, alone), 1);
        EXPECT_EQ(alone.ids[0], 18'000 + q);
        EXPECT_TRUE(std::equal(alone.ids.begin(), alone.ids.end(), together.ids.begin() + q * k))
            << "k " << k << ", query " << q << " of " << in_doubt;
      }
    }
  }
}

}  // namespace
}  // namespace halfnn::testing
