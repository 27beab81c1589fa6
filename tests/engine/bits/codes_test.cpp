// Bit codes that a build is asked for: what they estimate and decode to, and how they are reranked.
#include <halfnn/halfnn.hpp>
#include <set>

#include "search/scan.hpp"
#include "search/search.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/model.hpp"
#include "support/recalls.hpp"
#include "update/updates.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(BitScan, variants());
HALFNN_SUITE(BitCodes, devices());
HALFNN_SUITE(SecondLists, with_remote(devices()));

/// The hits of a scan of all the codes, with their estimates in the frame.
Neighbors estimates_of(const engine::Snapshot& index, const Floats& queries, std::int64_t k) {
  Neighbors found = engine::room_for(queries.rows(), k);
  const kernels::Matrix matrix = engine::checked_queries(queries.view(), index.dim(), "query");
  engine::scan(index, *index.stores.codes,
               engine::writing_to(found, engine::task_for(index, matrix, k, max_lists)));
  return found;
}

/// Nearly all of the length of these rows is in their first two columns, which the rotation must
/// spread over the rest.
Floats spiky(std::int64_t count, std::int64_t dim, std::uint64_t seed) {
  Floats rows = normal(count, dim, seed, 0.02);
  for (std::int64_t i = 0; i < count; ++i) {
    for (int d = 0; d < 2; ++d) rows.values[i * dim + d] *= 200;
  }
  return rows;
}

TEST_P(BitScan, EstimatesAreUnbiasedAndWithinTheBoundOfTheirBits) {
  // These are the standard errors of the product of two unit vectors, times the root of the width.
  // A GPU rounds a query more finely than the CPU does for codes of several bits.
  for (const auto& [bits, error] : {std::pair{1, 0.77}, {2, 0.39}, {4, on_gpu() ? 0.11 : 0.16}}) {
    for (const auto& [rows, queries] : {std::pair{normal(150, 380, 1), normal(21, 380, 2)},
                                        {spiky(150, 640, 3), normal(21, 640, 4)}}) {
      const Floats tuning = queries.repeated(10);
      const auto index = build(
          rows, {.metric = Metric::sqeuclidean, .tune_with = tuning.view(), .code_bits = bits});
      const engine::Frame& frame = index.stores.primary().frame();
      const double scale = frame.view().scale;
      std::vector<float> centre = frame.offsets();
      for (float& value : centre) value = static_cast<float>(-value / scale);
      const Neighbors found = estimates_of(index, queries, rows.rows());
      double sum = 0;
      double squares = 0;
      for (std::size_t at = 0; at < found.ids.size(); ++at) {
        const std::span query = queries.row(static_cast<std::int64_t>(at) / found.k);
        const std::span row = rows.row(found.ids[at]);
        const double lengths = std::sqrt(squared_distance(query, std::span<const float>(centre)) *
                                         squared_distance(row, std::span<const float>(centre)));
        const double miss = (found.distances[at] / scale / scale - squared_distance(query, row)) /
                            (2 * lengths) * std::sqrt(kernels::BitCode::width_for(index.dim()));
        sum += miss;
        squares += miss * miss;
      }
      const auto count = static_cast<double>(found.ids.size());
      EXPECT_NEAR(sum / count, 0, error / 8) << bits << " bits, " << rows.dim << " columns";
      EXPECT_NEAR(std::sqrt(squares / count) / error, 1, 0.25) << bits << " bits, " << rows.dim;
    }
  }
}

TEST_P(BitScan, TheFewNearestCodesAreTheStartOfAllOfThemInOrder) {
  // Each row comes 40 times, so that many estimates tie, and the list is longer than one stretch.
  const Floats rows = normal(130, 20, 1).repeated(40);
  const Floats queries = normal(7, 20, 2);
  const Floats tuning = queries.slice(0, 1);
  std::optional<engine::Snapshot> index;
  warnings_of([&] { index = build(rows, {.tune_with = tuning.view(), .code_bits = 2}); });
  const Neighbors all = estimates_of(*index, queries, rows.rows());
  for (const std::int64_t k : {1, 10, 45, 700}) {
    const Neighbors few = estimates_of(*index, queries, k);
    for (std::int64_t q = 0; q < queries.rows(); ++q) {
      EXPECT_TRUE(std::ranges::equal(few.ids_of(q), all.ids_of(q).first(k))) << k;
      EXPECT_TRUE(std::ranges::is_sorted(all.distances_of(q)));
    }
  }
}

TEST_P(BitCodes, ShallowRerankingFindsTheNeighboursUnderEveryMetricAndScale) {
  for (const auto& [metric, scale, offset] : {std::tuple{Metric::euclidean, 1e-20, 0.0},
                                              {Metric::sqeuclidean, 1.0, 1e4},
                                              {Metric::cosine, 1e15, 0.0},
                                              {Metric::ip, 3.0, 0.5}}) {
    Floats rows = normal(900, 100, 1, scale, offset);
    const Floats queries = normal(200, 100, 2, scale, offset);
    // Zero rows must not crowd out the true neighbours.
    if (metric == Metric::cosine) std::fill_n(rows.values.begin(), 100 * rows.dim, 0);
    const auto index =
        build(rows, {.metric = metric, .lists = 5, .tune_with = queries.view(), .code_bits = 4});
    const Neighbors found = search(index, queries.view(), {.probes = 5, .rerank = 25});
    EXPECT_GT(recall_of(found, oracle(rows, queries, 10, metric)), 0.995) << name_of(metric);
    const auto own = [&](std::int64_t q) {
      return Ids(found.ids_of(q).begin(), found.ids_of(q).end());
    };
    EXPECT_TRUE(nearly_true(found, rows, queries, metric, own)) << name_of(metric);
  }
}

TEST_P(BitCodes, WithoutOriginalsRowsDecodeNearThemselvesAndDistancesAreToThose) {
  const Floats rows = normal(500, 250, 1, 2, 7);
  const Floats queries = normal(30, 250, 2, 2, 7);
  // These are the shares of a normal value's variance that even rounding loses.
  for (const auto& [bits, lost] : {std::pair{1, 0.363}, {2, 0.119}, {4, 0.0115}}) {
    const Index index = Index::build(rows.view(), {.lists = 4,
                                                   .device = device(),
                                                   .memory = {.originals = Originals::dropped},
                                                   .code_bits = bits});
    const IndexInfo info = index.info();
    EXPECT_EQ(std::tuple(info.code_bits, info.code_bytes, info.second_lists),
              std::tuple(bits, 32 * bits + 16, false));
    const Floats decoded{rows.dim, index.fetch(index.ids())};
    const double error = squared_distance(std::span(rows.values), std::span(decoded.values));
    EXPECT_NEAR(error / (4.0 * 500 * 250) / lost, 1, 0.1) << bits;
    const Neighbors found = index.search(queries.view(), {.probes = 2});
    const auto own = [&](std::int64_t q) {
      return Ids(found.ids_of(q).begin(), found.ids_of(q).end());
    };
    EXPECT_TRUE(nearly_true(found, decoded, queries, Metric::euclidean, own));
    EXPECT_EQ(index.measure(queries.view(), {.probes = 4}).recall, 1);
  }
}

TEST_P(BitCodes, BadOptionsAndQueriesAreNamed) {
  const Floats rows = normal(50, 8, 1);
  const auto built = [&](BuildOptions options) {
    options.device = device();
    return [&rows, options] { Index::build(rows.view(), options); };
  };
  for (const std::int64_t bits : {-1, 0, 3, 8})
    EXPECT_TRUE(fails(invalid, "must be 1, 2 or 4", built({.code_bits = bits})));
  EXPECT_TRUE(fails(invalid, "ivf-pq", built({.code_bytes = 2, .code_bits = 1})));
  EXPECT_TRUE(fails(invalid, "quantizing", built({.quantize = Element::i8, .code_bits = 1})));
  Index index = Index::create(8, {.device = device(), .code_bits = 1});
  EXPECT_EQ(index.search(rows.view()).ids.front(), -1);
  index.add(rows.view());
  EXPECT_TRUE(
      same(index.search(rows.view(), {.rerank = 50}), index.search(rows.view(), {.recall = 1})));
  Floats bad = rows;
  bad.values[3 * 8 + 1] = INFINITY;
  EXPECT_TRUE(
      fails(ErrorCode::bad_value, "query 3", [&] { index.search(bad.view(), {.rerank = 20}); }));
}

/// Rows on overlapping topics, with one-bit codes in two lists.
struct TwoListIndex {
  explicit TwoListIndex(Device on, const MemoryOptions& memory = {})
      : index(Index::build(rows.view(), {.kind = Kind::ivf_flat,
                                         .tune_with = tuning.view(),
                                         .device = on,
                                         .memory = memory,
                                         .audit = false,
                                         .code_bits = 1})) {}

  Topics topics{300, 256, 1};
  Floats rows = topics.draw(4000, 1.2);
  Floats tuning = topics.draw(400, 1.2);
  Floats queries = topics.draw(300, 1.2);
  Index index;
};

TEST_P(SecondLists, ReachTheRecallWithFewerProbesAndNoIdTwice) {
  const TwoListIndex made(device());
  const Index& index = made.index;
  ASSERT_TRUE(index.info().second_lists);
  const Index plain =
      Index::build(made.rows.view(),
                   {.kind = Kind::ivf_flat, .tune_with = made.tuning.view(), .device = device()});
  EXPECT_LT(index.probes_for({.recall = 0.98, .rerank = 1000}),
            0.8 * plain.probes_for({.recall = 0.98}));
  for (const auto& [k, recall] : {std::pair{10, 0.9}, {10, 0.99}, {40, 0.95}})
    EXPECT_GT(recall_on(index, made.queries, {.k = k, .recall = recall}), recall - 0.015) << k;

  // The shallowest searches must still fill their results, though most rows are found twice.
  for (const std::int64_t depth : {0, 10}) {
    const Neighbors found =
        index.search(made.queries.view(), {.probes = max_lists, .rerank = depth});
    for (std::int64_t q = 0; q < found.queries; ++q) {
      const std::set<std::int64_t> ids(found.ids_of(q).begin(), found.ids_of(q).end());
      ASSERT_EQ(ids.size(), 10);
      ASSERT_GE(*ids.begin(), 0);
    }
  }
}

TEST_P(SecondLists, ResultsDependOnNeitherBatchesNorPlacementNorSaving) {
  const TemporaryFolder folder;
  TwoListIndex made(device());
  Index& index = made.index;
  index.remove(counted(0, 400, 7));
  index.upsert(made.tuning.slice(0, 50).view(), counted(1, 50, 7));
  const Floats queries = made.queries.slice(0, 40);
  const Filter even = Filter::of_ids(counted(0, 2000, 2));
  const std::vector<SearchOptions> searches = {
      {}, {.probes = 3, .filter = even}, {.probes = 4, .rerank = 0}};
  index.save(folder / "index");
  for (const MemoryOptions& memory : {MemoryOptions{},
                                      {.originals = Originals::host},
                                      {.originals = Originals::file},
                                      {.originals = Originals::file, .host_bytes = 0}}) {
    // Only the CPU's limit can be set so low that the codes stream, and its estimates are its own.
    if (memory.host_bytes && on_gpu()) continue;
    const Index opened = Index::open(
        folder / "index",
        {.device = memory.host_bytes ? Device::cpu() : device(), .memory = memory, .audit = false});
    EXPECT_EQ(opened.info().streamed, memory.host_bytes.has_value());
    for (const SearchOptions& options : searches) {
      EXPECT_TRUE(same(search_in_batches(opened, queries, options, 13),
                       index.search(queries.view(), options)));
    }
  }
  const Neighbors before = index.search(queries.view());
  index.compact();
  EXPECT_TRUE(same(index.search(queries.view()), before));
}

TEST_P(SecondLists, AreLeftBehindWithTheOriginals) {
  const TemporaryFolder folder;
  const MemoryOptions memory{.originals = Originals::dropped};
  const TwoListIndex direct(device(), memory);
  TwoListIndex(device()).index.save(folder / "index");
  const Index opened = Index::open(folder / "index", {.device = device(), .memory = memory});
  EXPECT_FALSE(opened.info().second_lists);
  EXPECT_EQ(opened.info().code_recall, direct.index.info().code_recall);
  EXPECT_TRUE(same(opened.search(direct.queries.view(), {.probes = 5}),
                   direct.index.search(direct.queries.view(), {.probes = 5})));
}

}  // namespace
}  // namespace halfnn::testing
