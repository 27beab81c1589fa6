// The recall that was asked for holds under conditions, wherever the matching rows lie.
#include "support/attributes.hpp"
#include "support/backends.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(WhereRecall, devices());

constexpr std::int64_t topic_rows = 30'000;

/// "half" is drawn at random. "side" goes with the rows, since it is their first value.
Index index_of_topics(const Floats& rows, BuildOptions options) {
  std::mt19937_64 random(1);
  std::vector<double> halves(rows.rows());
  std::vector<double> sides(rows.rows());
  for (std::int64_t i = 0; i < rows.rows(); ++i) {
    halves[i] = static_cast<double>(random() % 1000) / 1000;
    sides[i] = rows.row(i)[0];
  }
  const std::array<Attribute, 2> attributes = {{{"half", halves}, {"side", sides}}};
  options.attributes = attributes;
  options.lists = 200;
  return Index::build(rows.view(), options);
}

Floats smooth_rows(std::int64_t count, std::uint64_t seed) {
  Floats rows = normal(count, 12, seed);
  for (std::int64_t i = 0; i < count; ++i) rows.values[12 * i] *= 3;
  return rows;
}

double recall_under(const Index& index, const Floats& queries, SearchOptions options) {
  const Neighbors found = index.search(queries.view(), options);
  options.recall = 1;
  return recall_of(found, index.search(queries.view(), options));
}

TEST_P(WhereRecall, HoldsWithoutAuditsAtAnyShareAndFarFromTheQueries) {
  const Floats queries = smooth_rows(300, 2);
  for (const std::optional<std::int64_t> bits : {std::optional<std::int64_t>(), {2}}) {
    const Index index = index_of_topics(smooth_rows(topic_rows, 3),
                                        {.device = device(), .audit = false, .code_bits = bits});
    for (const double share : {0.001, 0.03, 0.2, 0.5, 0.99})
      EXPECT_GE(recall_under(index, queries, {.where = {{"half", Operator::less, share}}}), 0.935)
          << share;
    for (const double side : {-2.0, 0.0, 2.0, 5.0})
      EXPECT_GE(recall_under(index, queries, {.where = {{"side", Operator::greater, side}}}), 0.935)
          << side;
    for (const std::int64_t seen : {10, 100}) {
      const Neighbors nearest = index.search(queries.view(), {.k = seen, .recall = 1});
      EXPECT_GE(recall_under(index, queries, {.exclude_ids = {nearest.ids, seen}}), 0.935) << seen;
    }
  }
}

TEST_P(WhereRecall, WithoutAuditsABatchGivesWhatItsQueriesDoAlone) {
  const Floats queries = smooth_rows(60, 4);
  const Index index =
      index_of_topics(smooth_rows(topic_rows, 5), {.device = device(), .audit = false});
  std::vector<double> sides(60);
  for (int q = 0; q < 60; ++q) sides[q] = q / 4.0 - 6;
  const Neighbors all = index.search(
      queries.view(), {.recall = 0.7, .where = {{"side", Operator::greater, PerQuery{sides}}}});
  for (int q = 0; q < 60; ++q) {
    const Neighbors own =
        index.search(queries.slice(q, 1).view(),
                     {.recall = 0.7, .where = {{"side", Operator::greater, sides[q]}}});
    EXPECT_TRUE(std::ranges::equal(own.ids, all.ids_of(q))) << q;
  }
}

// These queries are unlike the rows, so the curves alone fall well short.
TEST_P(WhereRecall, AuditsMendItForABatchAndForSingleQueries) {
  const Floats rows = Topics(300, 24, 6).draw(topic_rows, 0.3);
  const Floats queries = normal(2000, 24, 7);
  const Where where{{"half", Operator::less, 0.8}};
  ASSERT_LT(recall_under(index_of_topics(rows, {.device = device(), .audit = false}), queries,
                         {.where = where}),
            0.9);

  const Index batched = index_of_topics(rows, {.device = device()});
  EXPECT_GE(recall_under(batched, queries, {.where = where}), 0.94);
  ASSERT_EQ(batched.info().audits.size(), 1);
  EXPECT_EQ(batched.info().audits[0].where, "half < ?");
  EXPECT_GE(batched.measure(queries.view(), {.where = where}).recall, 0.94);
  EXPECT_GT(batched.probes_for({.where = where}), batched.probes_for({}));

  const Index single = index_of_topics(rows, {.device = device()});
  for (std::int64_t q = 0; q < 1400; ++q)
    single.search(queries.slice(q, 1).view(), {.where = where});
  EXPECT_GE(recall_under(single, queries.slice(1400, 600), {.where = where}), 0.935);
}

// The two shares give nearly the same distances, but only the lesser is planned with room to spare.
TEST_P(WhereRecall, AnAuditNoticesThatConditionsArePlannedWithAnotherReach) {
  Topics topics(300, 24, 14);
  const Floats rows = topics.draw(topic_rows, 0.8);
  const Floats queries = topics.draw(2000, 1.2);
  const SearchOptions narrow{.where = {{"half", Operator::less, 0.89}}};
  const SearchOptions wide{.where = {{"half", Operator::less, 0.92}}};

  const Index batched = index_of_topics(rows, {.device = device()});
  EXPECT_GE(recall_under(batched, queries, narrow), 0.94);
  EXPECT_GE(recall_under(batched, queries, wide), 0.94);

  const Index single = index_of_topics(rows, {.device = device()});
  single.search(queries.view(), narrow);
  for (std::int64_t q = 0; q < 1400; ++q) single.search(queries.slice(q, 1).view(), wide);
  EXPECT_GE(recall_under(single, queries.slice(1400, 600), wide), 0.935);
}

TEST_P(WhereRecall, AnAuditNoticesThatABatchExcludesItsNearestRows) {
  const Index index = index_of_topics(smooth_rows(topic_rows, 10), {.device = device()});
  const Floats queries = smooth_rows(1000, 11);
  const Neighbors nearest = index.search(queries.view(), {.k = 30, .recall = 1});
  for (const std::vector<std::int64_t>& excluded : {numbers_from(0, 30'000), nearest.ids})
    EXPECT_GE(recall_under(index, queries, {.exclude_ids = {excluded, 30}}), 0.94);
}

TEST_P(WhereRecall, ALargeBatchKeepsEachQuerysOwnRangeAndIds) {
  const Index index =
      index_of_topics(smooth_rows(topic_rows, 12), {.device = device(), .code_bits = 1});
  const Floats queries = smooth_rows(1100, 13);
  const Neighbors nearest = index.search(queries.view(), {.k = 2, .recall = 1});
  const Neighbors others = index.search(queries.view(), {.k = 1, .exclude_ids = {nearest.ids, 2}});
  for (std::int64_t q = 0; q < 1100; ++q)
    EXPECT_EQ(std::ranges::count(nearest.ids_of(q), others.ids[q]), 0);

  std::vector<double> ends(1100, 0.6);
  ends[701] = 0.001;
  SearchOptions options{.where = {{"half", Operator::less, PerQuery{ends}}}};
  const Neighbors found = index.search(queries.view(), options);
  options.recall = 1;
  const Neighbors truth = index.search(queries.view(), options);
  EXPECT_GE(recall_of(found, truth), 0.94);
  EXPECT_TRUE(std::ranges::equal(found.ids_of(701), truth.ids_of(701)));
}

TEST_P(WhereRecall, HoldsWhenTheMatchingRowsStopBeingSpreadEvenly) {
  const Index index = index_of_topics(smooth_rows(topic_rows, 8), {.device = device()});
  const Floats queries = smooth_rows(1500, 9);
  for (const double side : {-20.0, -20.0, 1.0})
    EXPECT_GE(recall_under(index, queries, {.where = {{"side", Operator::greater, side}}}), 0.94)
        << side;
}

}  // namespace
}  // namespace halfnn::testing
