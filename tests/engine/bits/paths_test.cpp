// A GPU has several ways to search bit codes, and all of them give the same results.
#include <halfnn/halfnn.hpp>

#include "support/backends.hpp"
#include "support/files.hpp"
#include "support/model.hpp"
#include "support/recalls.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(BitPaths, (std::vector<std::string>{"cuda_batched", "cuda_ampere", "cuda_tiny"}));
HALFNN_SUITE(BitPlacements, (std::vector<std::string>{"cuda"}));

struct Shape {
  std::int64_t dim;
  std::int64_t bits;
  Metric metric;
  double spread;  ///< Tight topics need the fine rounding of a query.
};

TEST_P(BitPaths, ABatchFindsWhatASweepDoes) {
  engine::install_gpu(installed_gpu + 3, compute().backend);
  const TemporaryFolder folder;
  using enum Metric;
  for (const Shape& shape : {Shape{40, 1, euclidean, 1},
                             {250, 1, ip, 1},
                             {384, 1, cosine, 1},
                             {500, 1, sqeuclidean, 0.05},
                             {600, 1, cosine, 1},
                             {900, 1, euclidean, 1},
                             {1100, 1, ip, 1},
                             {1600, 1, euclidean, 1},
                             {200, 2, cosine, 1},
                             {130, 4, ip, 0.3}}) {
    Topics topics(30, shape.dim, shape.dim);
    const Floats rows = topics.draw(1500, shape.spread);
    const Floats queries = topics.draw(210, shape.spread);
    Index sweeping = Index::build(rows.view(), {.metric = shape.metric,
                                                .lists = 10,
                                                .tune_with = queries.view(),
                                                .device = Device::cpu(),
                                                .code_bits = shape.bits});
    sweeping.save(folder / "index");
    sweeping = Index::open(folder / "index", {.device = device(), .audit = false});
    Index batching =
        Index::open(folder / "index", {.device = Device::cuda(installed_gpu + 3), .audit = false});
    for (Index* index : {&sweeping, &batching}) index->remove(counted(0, 60, 5));
    for (const SearchOptions& options :
         {SearchOptions{.k = 3, .probes = 6, .rerank = 14},
          {.k = 5, .probes = 10, .rerank = 0},
          {.k = 4, .probes = 7, .filter = Filter::of_ids(counted(0, 750, 2)), .rerank = 9}}) {
      EXPECT_TRUE(same(batching.search(queries.view(), options),
                       search_in_batches(sweeping, queries, options, 30)))
          << shape.dim << " columns, k = " << options.k;
    }
  }
}

TEST_P(BitPaths, ABatchThatProbesHundredsOfListsFindsWhatASweepDoes) {
  engine::install_gpu(installed_gpu + 3, compute().backend);
  const TemporaryFolder folder;
  Topics topics(100, 768, 1);
  const Floats rows = topics.draw(30'000, 1);
  const Floats queries = topics.draw(600, 1);
  const Index sweeping =
      Index::build(rows.view(), {.lists = 600, .device = device(), .code_bits = 1});
  sweeping.save(folder / "index");
  const Index batching = Index::open(folder / "index", {.device = Device::cuda(installed_gpu + 3)});
  for (const SearchOptions& options : {SearchOptions{.probes = 550, .rerank = 40},
                                       {.probes = 550, .rerank = 700},
                                       {.k = 100, .probes = 300, .rerank = 300},
                                       {.k = 200, .probes = 600, .rerank = 1100}}) {
    EXPECT_TRUE(same(batching.search(queries.view(), options),
                     search_in_batches(sweeping, queries, options, 4)))
        << *options.probes << " probes, reranking " << *options.rerank;
  }
}

TEST_P(BitPaths, CopiesWhoseCodesTieAreTakenInOrder) {
  engine::install_gpu(installed_gpu + 3, compute().backend);
  Topics topics(30, 256, 1);
  Floats rows = topics.draw(3000, 1);
  const Floats queries = rows.slice(0, 100);
  for (std::int64_t row = 100; row < 3000; row += 2)
    std::copy_n(rows.values.begin(), 256, rows.values.begin() + row * 256);
  for (const Device on : {device(), Device::cuda(installed_gpu + 3)}) {
    const Index index = Index::build(rows.view(), {.lists = 10, .device = on, .code_bits = 1});
    for (const std::int64_t rerank : {0, 20, 700}) {
      const Neighbors found = index.search(queries.view(), {.k = 4, .probes = 5, .rerank = rerank});
      EXPECT_TRUE(std::ranges::equal(found.ids_of(0), std::array{0, 100, 102, 104})) << rerank;
      EXPECT_EQ(found.ids_of(99)[0], 99);
    }
  }
}

TEST_P(BitPlacements, CodesTellApartTheRowsOfTightClusters) {
  Topics topics(8, 256, 1);
  const Floats rows = topics.draw(3000, 0.03);
  const Floats queries = topics.draw(200, 0.03);
  const auto recall_of_codes = [&](Device on) {
    const Index index = Index::build(
        rows.view(), {.lists = 24, .tune_with = queries.view(), .device = on, .code_bits = 1});
    return recall_on(index, queries, {.probes = 8, .rerank = 60});
  };
  EXPECT_GT(recall_of_codes(device()), recall_of_codes(Device::cpu()) - 0.05);
}

TEST_P(BitPlacements, QueriesThatArriveInPartsGiveWhatSmallBatchesDo) {
  Topics topics(30, 1020, 1);
  const Floats rows = topics.draw(3000, 1);
  const Floats queries = topics.draw(9000, 1);
  const Index index = Index::build(rows.view(), {.lists = 20, .device = device(), .code_bits = 1});
  const SearchOptions options{.probes = 4, .rerank = 30};
  const Neighbors expected = search_in_batches(index, queries, options, 100);
  EXPECT_TRUE(same(index.search(queries.view(), options), expected));

  const std::pmr::vector<float> pinned(queries.values.begin(), queries.values.end(),
                                       pinned_memory());
  EXPECT_TRUE(same(index.search(view(pinned, 1020), options), expected));
}

TEST_P(BitPlacements, StreamedCodesGiveWhatResidentOnesDo) {
  const TemporaryFolder folder;
  Topics topics(300, 256, 1);
  const Floats rows = topics.draw(110'000, 1.2);
  const Floats queries = topics.draw(300, 1.2);
  const Index index = Index::build(
      rows.view(), {.kind = Kind::ivf_flat, .device = device(), .audit = false, .code_bits = 1});
  index.save(folder / "index");
  const Index streamed = Index::open(
      folder / "index", {.device = device(), .memory = {.gpu_bytes = 16 << 20}, .audit = false});
  ASSERT_TRUE(streamed.info().streamed && streamed.info().second_lists);
  for (const SearchOptions& options : {SearchOptions{}, {.probes = max_lists, .rerank = 40}})
    EXPECT_TRUE(
        same(streamed.search(queries.view(), options), index.search(queries.view(), options)));
}

}  // namespace
}  // namespace halfnn::testing
