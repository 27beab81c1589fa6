// Every element type and metric, on numbers that have broken other engines.
#include "support/backends.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Precision, variants());

using Ids = std::vector<std::int64_t>;

TEST_P(Precision, EveryWidthOfEveryTypeAndMetric) {
  for (const int dim : {1, 3, 25, 64, 65, 128, 129, 256, 960}) {
    for (const Element element : all_elements) {
      const Typed rows(element, normal(300, dim, 1, 25, 20));
      const Typed queries(element, normal(11, dim, 2, 25, 20));
      for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::ip}) {
        EXPECT_TRUE(nearly_true(search(build(rows, {.metric = metric}), queries.view(), {}),
                                rows.floats(), queries.floats(), metric))
            << dim << " " << name_of(element) << " " << name_of(metric);
      }
    }
  }
}

TEST_P(Precision, ProductsThatRoundToOneFloatGoToTheLowerId) {
  const auto index = build(normal(400, 7, 1, 1, 1e5), {.metric = Metric::ip});
  const Floats queries = normal(200, 7, 2, 1, 1e5);
  const Neighbors all = search(index, queries.view(), {.k = 400});
  const Neighbors few = search(index, queries.view(), {.k = 20});
  for (std::int64_t q = 0; q < few.queries; ++q) {
    ASSERT_TRUE(std::ranges::equal(few.ids_of(q), all.ids_of(q).first(20))) << q;
  }
}

TEST_P(Precision, EveryPairingOfTypes) {
  for (const Element storage : all_elements) {
    const Typed rows(storage, normal(1500, 40, 1, 25, 20));
    for (const Metric metric : all_metrics) {
      const auto index = build(rows, {.metric = metric, .lists = 3});
      for (const Element element : all_elements) {
        const Typed queries(element, normal(70, 40, 2, 25, 20));
        EXPECT_TRUE(nearly_true(search(index, queries.view(), {.recall = 1}), rows.floats(),
                                queries.floats(), metric))
            << name_of(storage) << " " << name_of(element) << " " << name_of(metric);
      }
    }
  }
}

TEST_P(Precision, HalvesWhoseDistancesPassHalfsRange) {
  Floats values = as_floats(uniform(1020, 128, 1));
  for (float& value : values.values) value *= 100.0F / 255;
  const Typed rows(Element::f16, values.slice(0, 1000));
  const Typed queries(Element::f16, values.slice(1000, 20));
  const auto index = build(rows, {.metric = Metric::sqeuclidean, .lists = 16});
  const Neighbors found = search(index, queries.view(), {.probes = 16});
  EXPECT_GT(found.distances[0], kernels::largest_half);
  EXPECT_TRUE(nearly_true(found, rows.floats(), queries.floats(), Metric::sqeuclidean));
}

TEST_P(Precision, BFloat16HasTheRangeOfAFloat) {
  for (const double scale : {1e-39, 1e-20, 1e17, 1e36}) {
    const Typed rows(Element::bf16, normal(400, 24, 1, scale));
    const Typed queries(Element::bf16, normal(70, 24, 2, scale));
    for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
      const auto index = build(rows, {.metric = metric, .lists = 3});
      EXPECT_TRUE(nearly_true(search(index, queries.view(), {.probes = 3}), rows.floats(),
                              queries.floats(), metric))
          << scale << " " << name_of(metric);
    }
  }
}

TEST_P(Precision, BFloat16GivesWhatItsFloatsDoThroughBitCodes) {
  const Typed rows(Element::bf16, normal(900, 100, 1, 1e6));
  const auto narrow = build(rows, {.lists = 4, .code_bits = 2});
  const auto wide = build(rows.floats(), {.lists = 4, .code_bits = 2});
  for (const std::int64_t count : {1, 70}) {
    const Typed queries(Element::bf16, normal(count, 100, 2, 1e6));
    const SearchOptions effort{.probes = 4, .rerank = 200};
    const Neighbors found = search(narrow, queries.view(), effort);
    EXPECT_EQ(found.ids, search(wide, queries.floats().view(), effort).ids);
    EXPECT_TRUE(nearly_true(found, rows.floats(), queries.floats()));
  }
}

TEST_P(Precision, UnitsChangeNeitherNeighboursNorRecall) {
  for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::ip}) {
    const auto outcome = [&](double scale) {
      const auto index = build(normal(4096, 16, 1, scale), {.metric = metric, .lists = 64});
      const Floats queries = normal(500, 16, 2, scale);
      SearchReport report;
      const Neighbors truth = search(index, queries.view(), {.recall = 1, .report = &report});
      EXPECT_TRUE(GetParam() == "cuda_tiny" || report.retried == 0) << scale;
      return std::pair(truth.ids, recall_of(search(index, queries.view(), {.probes = 12}), truth));
    };
    const auto [ids, recall] = outcome(1);
    for (const double scale : {1e6, 1e-8}) {
      const auto scaled = outcome(scale);
      EXPECT_EQ(scaled.first, ids) << name_of(metric) << " " << scale;
      EXPECT_NEAR(scaled.second, recall, 0.02) << name_of(metric) << " " << scale;
    }
  }
}

TEST_P(Precision, ALargeOffsetCancelsNothing) {
  const Floats rows = as_floats({2, {99, 98, 3, 4, 0, 0}}, 1e5);
  for (const int batch : {1, 64}) {
    const Neighbors found = search(build(rows, {.metric = Metric::sqeuclidean}),
                                   rows.slice(2, 1).repeated(batch).view(), {.k = 3});
    EXPECT_EQ(found.ids, (Vectors<std::int64_t>{3, {2, 1, 0}}.repeated(batch).values));
    EXPECT_EQ(found.distances, (Floats{3, {0, 25, 19'405}}.repeated(batch).values));
  }
}

TEST_P(Precision, SignedBytesAtTheirExtremes) {
  Vectors<std::int8_t> rows{16, std::vector<std::int8_t>(16, -128)};
  rows.values.resize(32);
  const Vectors<std::int8_t> query{16, std::vector<std::int8_t>(16, 127)};
  const Neighbors found =
      search(build(rows, {.metric = Metric::sqeuclidean}), query.view(), {.k = 2});
  EXPECT_EQ(found.ids, (Ids{1, 0}));
  EXPECT_EQ(found.distances, (std::vector<float>{258'064, 1'040'400}));
}

TEST_P(Precision, TheWidestBytesOfEitherSignAreRankedInIntegers) {
  // Each row differs from the first by 1 in one column, which a float could not show.
  Floats values{max_dim, {}};
  for (const float extreme : {-128.0F, 255.0F}) {
    for (const float first : {2.0F, 0.0F, 1.0F}) {
      values.values.push_back(first);
      values.values.resize(values.values.size() + max_dim - 1, extreme);
    }
  }
  for (const Element storage : {Element::u8, Element::i8}) {
    for (const Element element : {Element::u8, Element::i8, Element::f32}) {
      const Typed rows(storage, values);
      const Typed queries(element, values);
      for (const Metric metric : {Metric::sqeuclidean, Metric::ip}) {
        EXPECT_TRUE(same(search(build(rows, {.metric = metric}), queries.view(), {.k = 7}),
                         oracle(rows.floats(), queries.floats(), 7, metric)));
      }
    }
  }
}

TEST_P(Precision, ZeroVectorsAreAtCosineDistanceOne) {
  for (const Element element : {Element::i8, Element::f16, Element::f32, Element::bf16}) {
    const Typed rows(element, {2, {-3, 0, 0, 0, 4, 3, 0, 7}});
    const Typed queries(element, {2, {1, 0, 0, 0}});
    for (const Kind kind : {Kind::exact, Kind::ivf_flat}) {
      const auto index = build(rows, {.metric = Metric::cosine, .kind = kind, .storage = element});
      const Neighbors found = search(index, queries.view(), {.k = 4});
      EXPECT_EQ(found.ids, (Ids{2, 1, 3, 0, 0, 1, 2, 3}));
      EXPECT_EQ(found.distances, (std::vector<float>{0.2, 1, 1, 2, 1, 1, 1, 1}));
    }
  }
}

TEST_P(Precision, AZeroRowIsFoundAmongManyThatPointAway) {
  Floats rows = normal(5000, 8, 1, 1, 9);
  std::fill_n(&rows.values[4321 * 8], 8, 0.0F);
  const auto index = build(rows, {.metric = Metric::cosine});
  EXPECT_EQ(search(index, normal(3, 8, 2, 1, -9).view(), {.k = 1}).ids, Ids(3, 4321));
}

TEST_P(Precision, OutliersAreFoundAndSlowNothingElse) {
  Floats rows = normal(20'000, 16, 1);
  Floats queries = normal(40, 16, 2);
  for (const double scale : {1e5, 1e12, 1e36, 1e-42}) {
    rows.add(normal(2, 16, rows.rows(), scale).values);
    queries.add(rows.row(rows.rows() - 1));
  }
  for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::ip}) {
    const auto index = build(rows, {.metric = metric, .lists = 32});
    SearchReport report;
    EXPECT_TRUE(nearly_true(search(index, queries.view(), {.recall = 1}), rows, queries, metric));
    search(index, queries.slice(0, 40).view(), {.recall = 1, .report = &report});
    EXPECT_LT(report.survivors / 40, 1000) << name_of(metric);
    EXPECT_LT(index.stores.primary().view().longest, 3000) << name_of(metric);
  }
}

TEST_P(Precision, RowsTooCloseForTheFilterToCall) {
  // Two tight clusters far from their centre: half precision sees each as one point.
  for (const double tightness : {1e-2, 1e-3, 1e-5}) {
    Floats rows = normal(3000, 32, 1, tightness, 1);
    rows.add(normal(3000, 32, 2, tightness, -1).values);
    Floats queries = normal(10, 32, 3, tightness, 1);
    queries.add(normal(10, 32, 4, tightness, -1).values);
    for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::ip}) {
      EXPECT_TRUE(nearly_true(search(build(rows, {.metric = metric}), queries.view(), {}), rows,
                              queries, metric))
          << name_of(metric) << " " << tightness;
    }
  }
}

TEST_P(Precision, RoundingThatAllLeansOneWay) {
  // Every element is just under or over the middle of two halves, so no error cancels another.
  constexpr int dim = 256;
  constexpr float step = 0x1p-10F;
  Floats rows{dim, std::vector<float>(1001 * dim)};  // These put the frame's centre at zero.
  for (int i = 0; i < 600; ++i) {
    const float lean = (i % 2 == 0 ? 0.499F : 0.501F) * step;
    for (int d = 0; d < dim; ++d) rows.values.push_back(1 + lean + (d < i / 4 ? step : 0));
  }
  Floats queries{dim, {}};
  for (const float lean : {0.499F, 0.501F, 1.499F, 300.501F}) {
    queries.add(std::vector<float>(dim, 1 + lean * step));
  }
  for (const Metric metric : {Metric::euclidean, Metric::ip}) {
    EXPECT_TRUE(nearly_true(search(build(rows, {.metric = metric}), queries.view(), {.k = 3}), rows,
                            queries, metric));
  }
}

TEST_P(Precision, LargeKOfFloats) {
  const Floats rows = normal(25'000, 12, 1);
  const Floats queries = normal(5, 12, 2);
  const auto index = build(rows, {.metric = Metric::cosine});
  for (const int k : {33, 513, 2049, 20'000, 30'000}) {
    EXPECT_TRUE(nearly_true(search(index, queries.view(), {.k = k}), rows, queries, Metric::cosine))
        << k;
  }
}

TEST_P(Precision, AQueryGetsTheSameInAnyBatch) {
  const Bytes rows = clustered(4000, 32, 1);
  const Floats whole = as_floats(rows.slice(0, 50));
  Floats mixed = whole;
  mixed.add(as_floats(rows.slice(0, 1), 0.5).values);
  for (const Metric metric : all_metrics) {
    const auto index = build(rows, {.metric = metric, .lists = 16});
    Neighbors together = search(index, mixed.view(), {.probes = 3});
    together.ids.resize(500);
    EXPECT_TRUE(same(together, search(index, whole.view(), {.probes = 3})));
    EXPECT_TRUE(same(together, search(index, rows.slice(0, 50).view(), {.probes = 3})));
  }
}

}  // namespace
}  // namespace halfnn::testing
