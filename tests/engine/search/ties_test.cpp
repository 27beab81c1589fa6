// Rows at equal distances go by id, and many of them cost little.
#include "support/backends.hpp"
#include "support/model.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Ties, variants());

TEST_P(Ties, ManyCopiesOfSomeRowsGiveTheLowestIds) {
  Floats rows = normal(3, 16, 1).repeated(4000);
  rows.add(normal(500, 16, 2).values);
  Floats queries = normal(40, 16, 3);
  queries.add(rows.slice(0, 3).values);
  // The ids fall as the rows go on, so the copies that are scanned first are the wrong ones.
  const Ids ids = counted(rows.rows(), rows.rows(), -1);
  Model model(16);
  model.put(rows, ids);
  SearchReport report;
  EXPECT_TRUE(
      model.finds(search(build(rows, {.ids = ids}), queries.view(), {.report = &report}), queries));
  EXPECT_TRUE(on_gpu() || report.survivors / queries.rows() < 400) << report.survivors;
}

TEST_P(Ties, AZeroQueryFindsTheLowestIdsUnderCosineAndInnerProduct) {
  const Floats rows = normal(5000, 16, 1);
  Floats queries = normal(3, 16, 2);
  std::fill_n(queries.values.begin() + 16, 16, 0);
  for (const Metric metric : {Metric::cosine, Metric::ip}) {
    const auto index = build(rows, {.metric = metric, .lists = 4});
    EXPECT_TRUE(nearly_true(search(index, queries.view(), {.recall = 1}), rows, queries, metric));
    SearchReport report;
    EXPECT_EQ(search(index, queries.slice(1, 1).view(), {.recall = 1, .report = &report}).ids,
              counted(0, 10));
    EXPECT_TRUE(on_gpu() || report.survivors <= 40);
  }
}

TEST_P(Ties, DistancesThatOverflowOrUnderflowGoById) {
  for (const auto& [metric, scale] :
       {std::pair(Metric::sqeuclidean, 1e25), std::pair(Metric::euclidean, 7e37),
        std::pair(Metric::ip, 1e25), std::pair(Metric::sqeuclidean, 1e-28),
        std::pair(Metric::ip, 1e-28)}) {
    Floats rows = normal(1500, 64, 1, scale);
    Floats queries = normal(300, 64, 2, scale);
    for (Floats* own : {&rows, &queries}) {
      for (float& value : own->values)
        value = std::clamp(metric == Metric::ip ? std::abs(value) : value, -3e38F, 3e38F);
    }
    for (const std::int64_t count : {2, 300}) {
      const Neighbors found =
          search(build(rows, {.metric = metric}), queries.slice(0, count).view(), {.k = 5});
      ASSERT_EQ(found.distances.front(), found.distances.back())
          << name_of(metric) << ", " << scale;
      EXPECT_TRUE(std::ranges::equal(found.ids_of(count - 1), counted(0, 5)))
          << name_of(metric) << ", " << scale;
    }
  }
}

}  // namespace
}  // namespace halfnn::testing
