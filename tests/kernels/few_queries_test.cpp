// The CPU's ways with a few queries give what its ways with many do.
#include <gtest/gtest.h>

#include <cstring>

#include "base/input.hpp"
#include "cpu/loops/simd.hpp"
#include "cpu/search.hpp"
#include "search/task.hpp"
#include "support/backends.hpp"

namespace halfnn::testing {
namespace {

namespace cpu = kernels::cpu;

HALFNN_SUITE(FewQueries, cpu_variants());

TEST_P(FewQueries, ScoreCentroidsToTheBit) {
  const cpu::InnerLoops& loops = cpu::loops_for(simd());
  for (const auto& [centroids, dim] : {std::pair{1, 16}, {33, 48}, {200, 80}}) {
    kernels::CentroidTable table{.count = centroids, .dim = dim};
    const Typed pairs(Element::f16, normal(table.pitch(), dim, 1, 100));
    const Floats biases = normal(1, table.pitch(), 2, 1000);
    const Floats queries = normal(8, dim, 3, 100);
    table.pairs = pairs.view().data;
    for (int count = 1; count <= 8; ++count) {
      table.biases = count % 2 == 0 ? nullptr : biases.values.data();
      std::vector<float> many(8 * table.pitch());
      std::vector<float> few(count * table.pitch());
      loops.score_centroids(queries.values.data(), 8, table, many.data());
      loops.few->score_centroids(queries.values.data(), count, table, few.data());
      for (std::size_t i = 0; i < few.size(); ++i) {
        if (static_cast<int>(i) % table.pitch() >= centroids) continue;
        ASSERT_EQ(few[i], many[i]) << count << " queries, score " << i;
      }
    }
  }
}

/// Searches in calls of 1, 2, 3 and more queries, and joins the results.
Neighbors in_growing_calls(const engine::Snapshot& index, const Floats& queries,
                           const SearchOptions& options) {
  Neighbors all{queries.rows(), options.k, {}, {}};
  for (std::int64_t first = 0, size = 1; first < queries.rows(); first += size++) {
    const Floats some = queries.slice(first, std::min(size, queries.rows() - first));
    const Neighbors found = search(index, some.view(), options);
    all.ids.insert(all.ids.end(), found.ids.begin(), found.ids.end());
    all.distances.insert(all.distances.end(), found.distances.begin(), found.distances.end());
  }
  return all;
}

TEST_P(FewQueries, FindTheTrueNeighboursInEveryTypeAndMetric) {
  int dim = 5;
  for (const Element element : all_elements) {
    for (const Metric metric : all_metrics) {
      dim += 7;
      const double centre = element == Element::u8 ? 128 : 0;
      const Typed rows(element, normal(603, dim, dim, 60, centre));
      Floats queries = Typed(element, normal(28, dim, 1, 60, centre)).floats();
      // The last call has a fraction and a stray, so that it multiplies bytes as floats.
      queries.values[27 * dim] = 0.5;
      queries.values[26 * dim] = 1e12F;
      const auto index = build(rows, {.metric = metric, .storage = element, .lists = 2});
      const Neighbors found = in_growing_calls(index, queries, {.k = 7, .probes = 2});
      EXPECT_TRUE(same(found, search(index, queries.view(), {.k = 7, .probes = 2}))) << dim;
      EXPECT_TRUE(nearly_true(found, rows.floats(), queries, metric)) << dim;
    }
  }
}

TEST_P(FewQueries, ScanCodesAsABatchDoes) {
  const Floats rows = as_floats(clustered(700, 24, 1), 0.25);
  const Floats queries = as_floats(clustered(36, 24, 2), 0.5);
  for (const BuildOptions& options : {BuildOptions{.lists = 3, .code_bytes = 6},
                                      BuildOptions{.lists = 3, .quantize = Element::i8},
                                      BuildOptions{.lists = 3, .code_bits = 2}}) {
    const auto index = build(rows, options);
    for (const std::int64_t rerank : {0, 30}) {
      const SearchOptions effort{.probes = 2, .rerank = rerank};
      EXPECT_TRUE(
          same(in_growing_calls(index, queries, effort), search(index, queries.view(), effort)));
    }
  }
}

/// Multiplies a Panel of bytes as VNNI does, in plain code.
template <class Query, class FlippedRow>
int estimate_plainly(const cpu::Tile& tile, const cpu::Panel& panel, cpu::Passer* passers) {
  const auto* rows = reinterpret_cast<const FlippedRow*>(tile.words);
  const auto* queries = reinterpret_cast<const Query*>(panel.words);
  int passed = 0;
  for (std::uint16_t row = 0; row < tile.count; ++row) {
    for (std::uint16_t lane = 0; lane < panel.lanes; ++lane) {
      int sum = panel.starts[lane];
      for (int d = 0; d < 4 * tile.row_words; ++d)
        sum +=
            rows[4 * row * tile.row_words + d] * queries[4 * (d / 4 * panel.lanes + lane) + d % 4];
      const float score = static_cast<float>(sum) * tile.multipliers[row] + tile.biases[row];
      if (!(score < panel.least[lane])) passers[passed++] = {score, row, lane};
    }
  }
  return passed;
}

// Only AVX-512 has Panels of bytes, and this keeps their packing tested on other processors.
TEST_P(FewQueries, AgreeWithPanelsOfBytes) {
  cpu::InnerLoops loops = cpu::loops_for(simd());
  if (loops.few->estimate_bytes == nullptr) GTEST_SKIP() << "this code multiplies no bytes";
  loops.estimate_unsigned = estimate_plainly<std::uint8_t, std::int8_t>;
  loops.estimate_signed = estimate_plainly<std::int8_t, std::uint8_t>;
  for (const Element element : {Element::u8, Element::i8}) {
    for (const Metric metric : all_metrics) {
      const double centre = element == Element::u8 ? 128 : 0;
      // So many copies make the scan skip some, and then a tile's rows are not consecutive.
      Floats values = normal(150, 20, 1, 60, centre);
      values.add(values.slice(0, 1).repeated(300).values);
      const Typed queries(element, values.slice(0, 43));
      const auto index = build(Typed(element, values), {.metric = metric, .storage = element});
      Neighbors found = engine::room_for(43, 5);
      const auto task = engine::task_for(index, engine::checked(queries.view(), "query"), 5, 1);
      cpu::search(engine::writing_to(found, task), loops, 1);
      EXPECT_TRUE(same(found, in_growing_calls(index, queries.floats(), {.k = 5})));
    }
  }
}

}  // namespace
}  // namespace halfnn::testing
