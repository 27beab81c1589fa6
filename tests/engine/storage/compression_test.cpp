// PQ and 8-bit codes: what they decode to, and how they are reranked.
#include <halfnn/halfnn.hpp>

#include "kernels/cpu.hpp"
#include "store/fetch.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/model.hpp"
#include "update/updates.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Codes, variants());
HALFNN_SUITE(Compression, devices());

const MemoryOptions dropped{.originals = Originals::dropped};

Floats decoded(const engine::Snapshot& snapshot) {
  engine::LiveIndex index(snapshot);
  return {snapshot.dim(), engine::fetch(index, counted(0, snapshot.rows()))};
}

/// Of the rows' squared distances from their mean.
double share_of_error(const Floats& rows, const Floats& approximate) {
  std::vector<double> mean(rows.dim);
  for (std::size_t i = 0; i < rows.values.size(); ++i) {
    mean[i % rows.dim] += rows.values[i] / static_cast<double>(rows.rows());
  }
  double error = 0;
  double spread = 0;
  for (std::int64_t i = 0; i < rows.rows(); ++i) {
    error += squared_distance(rows.row(i), approximate.row(i));
    spread += squared_distance(rows.row(i), std::span<const double>(mean));
  }
  return error / spread;
}

TEST_P(Codes, PqDistancesAreThoseOfTheDecodedRows) {
  int turn = 0;
  for (const auto& [dim, code_bytes] : {std::pair{1, 1},
                                        {3, 2},
                                        {25, 7},
                                        {48, 16},
                                        {80, 1},
                                        {96, 48},
                                        {128, 32},
                                        {129, 13},
                                        {300, 70}}) {
    for (const Metric metric : {all_metrics[turn++ % 2], Metric::cosine, Metric::ip}) {
      if (GetParam() == "cpu_portable" && metric != all_metrics[turn % 4]) continue;  // It is slow.
      const Floats all = normal(660, dim, turn, turn % 3 == 0 ? 1e-9 : 5, turn % 4 == 0 ? 3e3 : 0);
      const auto index = build(all.slice(0, 520), {.metric = metric,
                                                   .lists = turn % 3 * 2 + 1,
                                                   .code_bytes = code_bytes,
                                                   .memory = dropped});
      const Floats rows = decoded(index);
      for (const auto& [count, k, probes] : {std::tuple{140, 10, 2}, {3, 70, 1}, {1, 600, 5}}) {
        const Floats queries = all.slice(520, count);
        EXPECT_TRUE(nearly_true(search(index, queries.view(), {.k = k, .probes = probes}), rows,
                                queries, metric, probed_rows(index, queries.view(), k, probes)))
            << dim << " columns, " << name_of(metric) << ", " << count << " queries";
      }
    }
  }
}

TEST_P(Codes, LongListsOfPqCodesWithRemovedRows) {
  for (const auto& [dim, code_bytes] : {std::pair{24, 6}, {140, 35}}) {
    const Floats rows = as_floats(clustered(600, dim, 1));
    engine::LiveIndex index(build(rows, {.lists = 2, .code_bytes = code_bytes, .memory = dropped}));
    engine::add(index, clustered(5000, dim, 1).view(), {});
    engine::remove(index, counted(0, 500, 11));
    Model model(dim);
    const Ids ids = engine::all_ids(*index.snapshot());
    model.put({dim, engine::fetch(index, ids)}, ids);
    for (const std::int64_t count : {2, 200}) {
      const Floats queries = rows.slice(0, count);
      EXPECT_TRUE(model.finds(search(*index.snapshot(), queries.view(), {.probes = 2}), queries));
    }
  }
}

/// A few columns of these are far wider than the rest, which a rotation evens out.
Floats lopsided(std::int64_t count, std::int64_t dim, std::uint64_t seed) {
  Floats rows = normal(count, dim, seed, 1, 0.5);
  for (std::int64_t i = 0; i < count; ++i) rows.values[i * dim] *= 12;
  return rows;
}

TEST_P(Codes, EightBitCodesAreNearTheirRowsAndReportTheDistancesOfThose) {
  for (const std::int64_t dim : {1, 17, 64, 100, 384}) {
    for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::ip}) {
      const Floats all = lopsided(640, dim, dim);
      const Floats rows = all.slice(0, 500);
      const auto index =
          build(rows, {.metric = metric, .lists = 3, .quantize = Element::i8, .memory = dropped});
      const Floats stored = decoded(index);
      if (dim > 1) {
        EXPECT_GT(index.stores.primary().view().encoding.quantizer().block, 1);
      }
      if (metric != Metric::cosine) {
        EXPECT_LT(share_of_error(rows, stored), 5e-4) << dim;
      }
      for (const std::int64_t count : {5, 140}) {
        const Floats queries = all.slice(500, count);
        const Neighbors found = search(index, queries.view(), {.probes = 3});
        const auto own = [&](std::int64_t q) {
          return Ids(found.ids_of(q).begin(), found.ids_of(q).end());
        };
        EXPECT_TRUE(nearly_true(found, stored, queries, metric, own)) << dim;
        if (dim == 1 || count == 5) continue;
        EXPECT_GE(
            recall_of(oracle(rows, queries, 10, metric, own), oracle(rows, queries, 10, metric)),
            0.9)
            << dim << name_of(metric);
      }
    }
  }
}

TEST_P(Codes, RerankingEveryProbedRowGivesTheTrueNeighbours) {
  int turn = 0;
  for (const Element storage : all_elements) {
    for (const bool quantize : {false, true}) {
      const Metric metric = all_metrics[(turn + turn / 4) % 4];
      const std::int64_t count = turn == 1 ? 2600 : 600;
      const Typed rows(storage, normal(count, 37, ++turn, 30, 50));
      BuildOptions options{.metric = metric, .storage = storage, .lists = 4};
      if (quantize) options.quantize = Element::i8;
      if (!quantize) options.code_bytes = 5;
      const auto index = build(rows, options);
      for (const auto& [queries, k] : {std::pair{140L, 10L}, {2L, count - 100}}) {
        const Floats asked = rows.floats().slice(0, queries);
        EXPECT_TRUE(nearly_true(search(index, asked.view(), {.k = k, .probes = 2, .rerank = count}),
                                rows.floats(), asked, metric,
                                probed_rows(index, asked.view(), k, 2)))
            << turn;
      }
    }
  }
}

TEST_P(Compression, EveryBackEndMakesTheSameCodes) {
  const Floats rows = lopsided(1500, 70, 1);
  for (BuildOptions options : {BuildOptions{.code_bytes = 9}, {.quantize = Element::i8}}) {
    options.lists = 5;
    options.memory = dropped;
    const engine::Compute plain{kernels::make_cpu_backend(1, kernels::Simd::portable), 1};
    EXPECT_EQ(decoded(build(rows, options)).values,
              decoded(engine::build(plain, rows.view(), options)).values);
  }
}

TEST_P(Compression, LongerCodesLoseLess) {
  const Floats rows = as_floats(clustered(4000, 32, 1));
  double previous = 0.4;
  for (const std::int64_t bytes : {2, 8, 16}) {
    const double error = share_of_error(
        rows, decoded(build(rows, {.lists = 16, .code_bytes = bytes, .memory = dropped})));
    EXPECT_LT(error, previous * 0.7) << bytes;
    previous = error;
  }
}

TEST_P(Compression, RerankingKeepsTheRecallAskedForWithAndWithoutAFilter) {
  const Floats all = as_floats(clustered(12'400, 32, 1), 0.25);
  const Floats rows = all.slice(0, 12'000);
  const Floats queries = all.slice(12'000, 400);
  const Ids allowed = counted(0, 2400, 5);
  for (BuildOptions options : {BuildOptions{.code_bytes = 4},
                               {.metric = Metric::ip, .code_bytes = 8},
                               {.metric = Metric::cosine, .lists = 64, .quantize = Element::i8},
                               {.quantize = Element::i8}}) {
    options.device = device();
    const Index index = Index::build(rows.view(), options);
    const Neighbors truth = oracle(rows, queries, 100, options.metric);
    for (const std::int64_t k : {1, 10, 30, 100}) {
      for (const double recall : {0.8, 0.95, 0.99}) {
        EXPECT_GE(recall_of(index.search(queries.view(), {.k = k, .recall = recall}), truth),
                  recall - 0.02)
            << k;
      }
    }
    EXPECT_TRUE(nearly_true(index.search(queries.slice(0, 9).view(), {.recall = 1}), rows,
                            queries.slice(0, 9), options.metric));
    const Filter filter = index.prepare(Filter::of_ids(allowed));
    EXPECT_GE(
        recall_of(index.search(queries.view(), {.filter = filter}),
                  oracle(rows, queries, 10, options.metric, [&](auto) { return Ids(allowed); })),
        0.94);
    for (const IndexInfo::Effort& effort : index.info().efforts) {
      if (effort.k == 10) {
        EXPECT_GE(effort.rerank, 10);
      }
    }
  }
}

TEST_P(Compression, AFilterOfRowsThatResembleEachOtherKeepsItsRecall) {
  Floats rows = normal(6000, 32, 1);
  rows.add(normal(400, 32, 2, 0.01, 0.5).values);
  const Floats queries = normal(200, 32, 3);
  const Ids allowed = counted(6000, 400);
  const Neighbors truth =
      oracle(rows, queries, 10, Metric::euclidean, [&](auto) { return Ids(allowed); });
  for (BuildOptions options : {BuildOptions{.kind = Kind::ivf_pq}, {.quantize = Element::i8}}) {
    options.device = device();
    const Index index = Index::build(rows.view(), options);
    const Filter filter = Filter::of_ids(allowed);
    EXPECT_EQ(recall_of(index.search(queries.view(), {.filter = filter}), truth), 1);
    EXPECT_GE(recall_of(index.search(queries.view(), {.filter = index.prepare(filter)}), truth),
              0.93);
  }
  const Index index =
      Index::build(rows.view(), {.device = device(), .quantize = Element::i8, .memory = dropped});
  const auto search = [&] {
    index.search(queries.view(), {.recall = 0.5, .filter = Filter::of_ids(allowed)});
  };
  EXPECT_TRUE(warns_once("may be lower among those that a filter allows", search));
}

TEST_P(Compression, AddedRowsOutsideTheCodesRangeAreReportedAndFound) {
  const Floats rows = normal(8000, 32, 1);
  const Floats far = normal(400, 32, 2, 1, 6);
  Index index = Index::build(rows.view(), {.device = device(), .quantize = Element::i8});
  EXPECT_TRUE(warnings_of([&] { index.add(normal(400, 32, 3).view()); }).empty());
  EXPECT_TRUE(warns_once("outside the range", [&] { index.add(far.view()); }));
  EXPECT_EQ(index.search(far.view(), {.k = 1, .recall = 0.99}).ids, counted(8400, 400));
}

TEST_P(Compression, WithoutOriginalsNoCopyOfARemovedRowIsSaved) {
  const Floats rows = normal(3000, 16, 1);
  const TemporaryFolder folder;
  const auto copies_among_the_first = [&](std::int64_t count) {
    const std::string file = contents_of(folder / "index");
    return std::ranges::count_if(counted(0, count), [&](std::int64_t i) {
      const std::string_view row(reinterpret_cast<const char*>(rows.row(i).data()), 64);
      return file.find(row) != std::string::npos;
    });
  };
  Index index = Index::build(rows.view(),
                             {.lists = 8, .device = device(), .code_bytes = 4, .memory = dropped});
  const double ceiling = index.info().code_recall.value_or(0);
  index.save(folder / "index");
  EXPECT_GT(copies_among_the_first(300), 0);

  const Ids first = counted(0, 300);
  index.add(normal(300, 16, 2).view(), {.ids = first, .upsert = true});
  for (const std::int64_t gone : {300, 1000, 3000}) {
    index.remove(counted(300, gone - 300));
    index.add(normal(1000, 16, gone).view());
    index.save(folder / "index");
    EXPECT_EQ(copies_among_the_first(gone), 0);
    index = Index::open(folder / "index", {.device = device()});
    EXPECT_NEAR(index.info().code_recall.value_or(0), ceiling, 0.1);
  }
  const Floats queries = normal(300, 16, 4);
  EXPECT_GE(recall_of(index.search(queries.view(), {.recall = 0.9 * ceiling - 0.05}),
                      index.search(queries.view(), {.probes = 8})),
            0.7);
}

double true_recall(const Index& index, const Model& model, const Floats& queries) {
  const Neighbors found = index.search(queries.view(), {.probes = max_lists});
  const Ids ids = model.ids();
  const Neighbors truth = oracle(model.rows(), queries, 10);
  std::int64_t hits = 0;
  for (std::int64_t i = 0; i < std::ssize(truth.ids); ++i) {
    hits += std::ranges::count(found.ids_of(i / 10), ids[truth.ids[i]]);
  }
  return static_cast<double>(hits) / static_cast<double>(truth.ids.size());
}

TEST_P(Compression, WithoutOriginalsARecallOutOfReachIsReportedAsTheIndexChanges) {
  const Floats all = as_floats(clustered(20'300, 32, 1));
  const Floats queries = all.slice(20'000, 300);
  Index index = Index::build(all.slice(0, 2000).view(),
                             {.lists = 8, .device = device(), .code_bytes = 4, .memory = dropped});
  Model model(32);
  model.put(all.slice(0, 2000), counted(0, 2000));
  const double at_first = index.info().code_recall.value_or(0);
  EXPECT_NEAR(at_first, true_recall(index, model, queries), 0.04);
  EXPECT_EQ(index.search(queries.view(), {.recall = at_first - 0.03}).queries, 300);

  const TemporaryFolder folder;
  for (std::int64_t first = 2000; first < 20'000; first += 9000) {
    index.save(folder / "index");
    index = Index::open(folder / "index", {.device = device()});
    model.put(all.slice(first, 9000), index.add(all.slice(first, 9000).view()));
    EXPECT_EQ(index.remove(counted(first - 2000, 500)), model.remove(counted(first - 2000, 500)));
  }
  EXPECT_NEAR(index.info().code_recall.value_or(0), true_recall(index, model, queries), 0.04);
  EXPECT_TRUE(fails(ErrorCode::unreachable_recall, "at most 0.",
                    [&] { index.search(queries.view(), {.recall = at_first - 0.03}); }));

  const std::vector<std::string> warnings = warnings_of([&] {
    index.search(queries.view());
    index.search(queries.view());
  });
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].starts_with("recall 0.95 at k = 10 is out of reach"));
  EXPECT_TRUE(fails(invalid, "dropped", [&] { index.compact({.retrain = true}); }));
  EXPECT_TRUE(fails(invalid, "dropped", [&] { index.search(queries.view(), {.rerank = 20}); }));
}

TEST_P(Compression, FewerRowsThanWordsAndNoneAtAll) {
  const Floats rows = normal(700, 10, 1);
  for (BuildOptions options : {BuildOptions{.kind = Kind::ivf_pq}, {.quantize = Element::i8}}) {
    options.device = device();
    for (const std::int64_t count : {0, 1, 3}) {
      Index index = Index::build(rows.slice(0, count).view(), options);
      EXPECT_TRUE(nearly_true(index.search(rows.view()), rows.slice(0, count), rows));
      index.add(rows.slice(count, 700 - count).view());
      EXPECT_EQ(index.search(rows.view(), {.k = 1}).ids, counted(0, 700));
      EXPECT_GT(index.info().code_bytes, 0);
    }
  }
}

TEST_P(Compression, OneRowRepeatedGivesTheLowestIds) {
  const Bytes rows = uniform(1, 20, 1).repeated(3000);
  for (BuildOptions options : {BuildOptions{.kind = Kind::ivf_pq}, {.quantize = Element::i8}}) {
    options.device = device();
    EXPECT_EQ(Index::build(rows.view(), options).search(rows.slice(0, 1).view(), {.k = 100}).ids,
              counted(0, 100));
  }
}

TEST_P(Compression, BadOptionsAreNamed) {
  const Floats rows = normal(300, 9, 1);
  const auto refuses = [&](std::string_view words, BuildOptions options, std::int64_t count = 300) {
    options.device = device();
    return fails(invalid, words, [&] { Index::build(rows.slice(0, count).view(), options); });
  };
  EXPECT_TRUE(refuses("from 1 to 5", {.code_bytes = 6}));
  EXPECT_TRUE(refuses("code bytes is 0", {.code_bytes = 0}));
  EXPECT_TRUE(refuses("not for ivf-flat", {.kind = Kind::ivf_flat, .code_bytes = 2}));
  EXPECT_TRUE(refuses("only to i8", {.quantize = Element::u8}));
  EXPECT_TRUE(refuses("cannot be quantized", {.kind = Kind::ivf_pq, .quantize = Element::i8}));
  EXPECT_TRUE(refuses("only a compressed index", {.memory = dropped}));
  EXPECT_TRUE(refuses("no rows", {.kind = Kind::ivf_pq, .memory = dropped}, 0));
  EXPECT_TRUE(refuses("at least 16 MiB", {.memory = {.gpu_bytes = 1000}}));
  for (BuildOptions options : {BuildOptions{.kind = Kind::ivf_pq}, {.quantize = Element::i8}}) {
    options.device = device();
    const Index index = Index::build(rows.view(), options);
    EXPECT_TRUE(fails(invalid, "rerank is 9", [&] { index.search(rows.view(), {.rerank = 9}); }));
    Floats bad = rows;
    bad.values[2 * 9] = std::nanf("");
    for (const std::int64_t count : {3, 300}) {
      EXPECT_TRUE(fails(ErrorCode::bad_value, "query 2",
                        [&] { index.search(bad.slice(0, count).view()); }));
    }
  }
}

}  // namespace
}  // namespace halfnn::testing
