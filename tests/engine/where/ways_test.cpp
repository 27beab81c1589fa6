// Each way of searching under conditions gives the oracle's answer, whichever a plan would choose.
#include "base/id_table.hpp"
#include "base/input.hpp"
#include "search/scan.hpp"
#include "support/attributes.hpp"
#include "support/backends.hpp"
#include "where/listed.hpp"
#include "where/schedule.hpp"
#include "where/where_search.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(WhereWays, with_remote(variants()));

/// One batch of queries with its conditions, which can be searched in any way.
class Asked {
 public:
  Asked(const engine::Snapshot& snapshot, View queries, const Where& where,
        ExcludedIds excluded = {}, bool in_bands = false)
      : snapshot_(snapshot),
        queries_(engine::checked(queries, "query")),
        terms_(snapshot.attributes,
               std::array{engine::Restriction{&where, excluded, 0, queries.rows}}, queries.rows),
        census_(snapshot.attributes, terms_.pool(), snapshot.rows()),
        routes_(queries.rows) {
    const auto widest = [&](double /*rows*/) { return in_bands ? INFINITY : 0; };
    for (engine::Bands& bands :
         engine::Bands::for_batch(snapshot.attributes, terms_, queries.rows, widest)) {
      census_.use_bands(std::move(bands));
    }
    routes_.separate();
    for (std::int64_t q = 0; q < queries.rows; ++q)
      routes_.distinct()[q] = {.is_listed = true, .count = census_.count(terms_.of(q))};
  }

  std::int64_t queries_in_bands() const {
    return std::ranges::count_if(routes_.distinct(),
                                 [](const auto& route) { return route.count.bands > 0; });
  }

  /// `share` is what the scan is told to expect, which must not affect its results.
  Neighbors scanned(std::int64_t k, const engine::Effort& effort, float share) const {
    return found_by(k, [&](kernels::SearchTask task) {
      task.source = engine::probe_source(snapshot_, effort.probes);
      task.conditions.share = share;
      engine::search_once(snapshot_, task, effort);
    });
  }
  Neighbors ranked(std::int64_t k) const {
    return found_by(k, [&](const auto& task) {
      engine::rank_listed(snapshot_, snapshot_.stores.primary(), task, routes_);
    });
  }
  Neighbors gathered(std::int64_t k) const {
    return found_by(k, [&](const auto& task) {
      engine::scan_gathered(snapshot_, snapshot_.stores.primary(), task, routes_);
    });
  }

 private:
  Neighbors found_by(std::int64_t k, const std::function<void(kernels::SearchTask)>& search) const {
    Neighbors found = engine::room_for(queries_.count, k);
    kernels::SearchTask task = engine::task_for(snapshot_, queries_, k, max_lists);
    task.conditions = terms_.conditions(snapshot_.attributes);
    search(engine::writing_to(found, task));
    return found;
  }

  const engine::Snapshot& snapshot_;
  kernels::Matrix queries_;
  engine::QueryTerms terms_;
  engine::Census census_;
  engine::Routes routes_;
};

/// Draws the attributes of rows whose ids are their numbers.
std::vector<Attribute> drawn_for(AttributeModel& model, std::int64_t rows) {
  std::vector<Attribute> attributes = model.draw_rows(rows);
  model.set(numbers_from(0, rows), attributes);
  return attributes;
}

TEST_P(WhereWays, AllEqualTheOracleUnderRandomConditions) {
  const Bytes rows = uniform(1500, 20, 1, 3);
  const Bytes queries = uniform(9, 20, 2, 3);
  AttributeModel model(cpu_number());
  const std::vector<Attribute> attributes = drawn_for(model, rows.rows());
  const engine::Snapshot snapshot = build(rows, {.lists = 7, .attributes = attributes});
  const Neighbors nearest = oracle(rows, queries, 40);
  for (int round = 0; round < 24; ++round) {
    SCOPED_TRACE(round);
    const Where where = model.draw_where(queries.rows());
    const std::array<ExcludedIds, 3> choices = {
        {{}, {nearest.ids, 40}, {std::span(nearest.ids).first(18), round % 2 == 0 ? 2 : 0}}};
    const ExcludedIds excluded = choices[round % 3];
    const std::int64_t k = std::array{1, 10, 70, 300}[round % 4];
    const Neighbors expected =
        oracle(rows, queries, k, Metric::euclidean, model.matching(where, excluded));
    const Asked asked(snapshot, queries.view(), where, excluded);
    EXPECT_TRUE(same(asked.scanned(k, {7}, round % 5 < 2 ? 0.5F : 0.1F), expected));
    EXPECT_TRUE(same(asked.ranked(k), expected));
    EXPECT_TRUE(same(asked.gathered(k), expected));
  }
}

TEST_P(WhereWays, AllAreTrueForEveryStorageAndMetric) {
  AttributeModel model(3);
  const std::vector<Attribute> attributes = drawn_for(model, 900);
  std::vector<std::int64_t> days = numbers_from(-240, 70);
  for (std::int64_t& day : days) day += 7 * (day + 240);
  const Where where{{"day", Operator::less, PerQuery{days}}};
  int turn = 0;
  for (const Element element : all_elements) {
    for (const Metric metric : {all_metrics[turn % 4], all_metrics[(turn + 2) % 4]}) {
      const std::int64_t dim = turn % 2 == 0 ? 150 : 33;
      const Typed rows(element, normal(900, dim, 4, 30, element == Element::u8 ? 100 : 0));
      Floats queries = normal(70, dim, 5, 30);
      std::fill_n(queries.values.end() - dim, dim, 0);
      const engine::Snapshot snapshot =
          build(rows, {.metric = metric, .storage = element, .attributes = attributes});
      const Asked asked(snapshot, queries.view(), where);
      const Neighbors scanned = asked.scanned(10, {1}, 0.1F);
      EXPECT_TRUE(nearly_true(scanned, rows.floats(), queries, metric, model.matching(where)));
      EXPECT_TRUE(same(asked.ranked(10), scanned));
      EXPECT_TRUE(same(asked.gathered(10), scanned));
    }
    ++turn;
  }
}

// A GPU gathers rows as wide as these by reference.
TEST_P(WhereWays, WideRowsAreGatheredForTenantsOfAnySize) {
  const auto tenants_of = [](std::int64_t count) {
    std::vector<std::int64_t> tenants(count);
    for (std::int64_t i = 0; i < count; ++i)
      tenants[i] = std::countr_zero(static_cast<std::uint64_t>(i + 1));
    return tenants;
  };
  const std::array attributes = {Attribute{"tenant", tenants_of(2600)}};
  int turn = 0;
  for (const Element element : all_elements) {
    const Metric metric = all_metrics[turn++ % 4];
    const double middle = element == Element::u8 ? 100 : 0;
    const Typed rows(element, normal(2600, 270, 14, 30, middle));
    const engine::Snapshot snapshot =
        build(rows, {.metric = metric, .storage = element, .attributes = attributes});
    for (const std::int64_t count : {1, 600}) {
      const Typed queries(element, normal(count, 270, 15, 30, middle));
      const Where where{{"tenant", Operator::equal, PerQuery{tenants_of(count)}}};
      const Neighbors nearest = Asked(snapshot, queries.view(), where).ranked(10);
      EXPECT_TRUE(same(Asked(snapshot, queries.view(), where).gathered(10), nearest));
      const Asked excluding(snapshot, queries.view(), where, {nearest.ids, 10});
      EXPECT_TRUE(same(excluding.gathered(3), excluding.ranked(3)));
    }
  }
}

TEST_P(WhereWays, RangesThatShareBandsEqualTheOracle) {
  constexpr std::int64_t count = 700;
  std::mt19937_64 random(16);
  std::vector<std::int64_t> starts(count);
  std::vector<std::int64_t> ends(count);
  for (std::int64_t q = 0; q < count; ++q) {
    // Some of the ranges are empty, some hold one value, and some pass the ends of the values.
    starts[q] = static_cast<std::int64_t>(random() % 540) - 280;
    ends[q] = starts[q] + static_cast<std::int64_t>(random() % (q % 50 == 0 ? 600 : 30));
  }
  const Condition from{"day", Operator::greater_equal, PerQuery{starts}};
  const Condition to{"day", Operator::less, PerQuery{ends}};
  const Condition cheap{"price", Operator::less, PerQuery{starts}};
  const Condition is_new{"new", Operator::equal, true};
  Where either{from, to};
  either.alternatives.push_back({{"tenant", Operator::equal, "t5"}});

  for (const std::int64_t dim : {20, 270}) {
    const Bytes rows = uniform(1500, dim, 17, 3);
    const Bytes queries = uniform(count, dim, 18, 3);
    AttributeModel model(19);
    const std::vector<Attribute> attributes = drawn_for(model, rows.rows());
    const engine::Snapshot snapshot = build(rows, {.attributes = attributes});
    const Neighbors nearest = Asked(snapshot, queries.view(), {from, to}).ranked(2);
    for (const Where& where : {Where{from, to}, Where{is_new, from, cheap, to}, either}) {
      const ExcludedIds excluded = dim == 20 ? ExcludedIds{nearest.ids, 2} : ExcludedIds{};
      const Neighbors expected =
          oracle(rows, queries, 10, Metric::euclidean, model.matching(where, excluded));
      const Asked asked(snapshot, queries.view(), where, excluded, true);
      EXPECT_EQ(asked.queries_in_bands() > count / 2, where.alternatives.size() == 1);
      EXPECT_TRUE(same(asked.ranked(10), expected));
      EXPECT_TRUE(same(asked.gathered(10), expected));
    }
  }
}

TEST_P(WhereWays, BandsThatExceedTheScratchAreGatheredInParts) {
  const Bytes rows = uniform(20'000, 250, 20);
  const Bytes queries = uniform(1000, 250, 21);
  // Many of the rows have one value, which must not swell the bands of its neighbours.
  std::vector<std::int64_t> days = numbers_from(0, rows.rows());
  std::fill_n(days.begin() + 3000, 3000, 5999);
  const std::array attributes = {Attribute{"day", days}};
  const engine::Snapshot snapshot = build(
      rows, {.kind = Kind::exact, .memory = {.gpu_bytes = 16 << 20}, .attributes = attributes});
  std::vector<std::int64_t> starts(queries.rows());
  std::vector<std::int64_t> ends(queries.rows());
  for (std::int64_t q = 0; q < queries.rows(); ++q) {
    starts[q] = q * 7919 % 19'500;
    ends[q] = starts[q] + 500;
  }
  const Where where{{"day", Operator::greater_equal, PerQuery{starts}},
                    {"day", Operator::less, PerQuery{ends}}};
  const kernels::Matrix matrix = engine::checked(queries.view(), "query");
  const engine::Aim aim{10};
  engine::SurveyHistory history;
  const engine::WherePlan plan(snapshot, matrix,
                               std::array{engine::Restriction{&where, {}, 0, matrix.count}}, aim,
                               {matrix.count, &history});
  for (std::int64_t q = 0; q < queries.rows(); ++q) {
    const engine::Count& count = plan.route(q).count;
    if (starts[q] < 6000) continue;
    ASSERT_GT(count.bands, 0);
    ASSERT_LT(count.records, 1000) << starts[q];
    ASSERT_LE(count.share * count.certainty * 20'000, 500) << starts[q];
  }
  if (!on_gpu()) {
    const auto parts = engine::schedule_for(plan, {snapshot, aim, matrix.count}).parts;
    EXPECT_GT(std::ranges::count(parts, engine::Part::Way::gathered, &engine::Part::way), 1);
  }
  EXPECT_TRUE(same(engine::search_where_on_host(snapshot, plan, matrix, aim, {}),
                   Asked(snapshot, queries.view(), where).ranked(10)));
}

TEST_P(WhereWays, AScanOfProbedListsFindsTheirNearestMatchingRows) {
  const Bytes rows = clustered(6000, 32, 6);
  const Bytes queries = clustered(6200, 32, 6).slice(6000, 200);
  AttributeModel model(7);
  const std::vector<Attribute> attributes = drawn_for(model, rows.rows());
  const engine::Snapshot snapshot = build(rows, {.lists = 20, .attributes = attributes});
  const Where where{{"day", Operator::greater, PerQuery{numbers_from(-100, 200)}}};
  const Candidates probed = probed_rows(snapshot, queries.view(), 1, 4);
  const Candidates matching = model.matching(where);
  const Neighbors expected = oracle(rows, queries, 10, Metric::euclidean, [&](std::int64_t q) {
    const std::vector<std::int64_t> allowed = matching(q);
    std::vector<std::int64_t> ids = probed(q);
    std::erase_if(ids, [&](std::int64_t id) { return !std::ranges::binary_search(allowed, id); });
    return ids;
  });
  EXPECT_TRUE(same(Asked(snapshot, queries.view(), where).scanned(10, {4}, 0.5F), expected));
}

// A filter leaves out the rows before a scan begins, so the two share no code that tests a row.
TEST_P(WhereWays, AScanOfCodesEqualsOneOfTheFilteredLists) {
  const Floats rows = Topics(12, 140, 8).draw(5000);
  AttributeModel model(9);
  const std::vector<Attribute> attributes = drawn_for(model, rows.rows());
  const std::array<BuildOptions, 4> kinds = {
      {{.code_bits = 1}, {.code_bits = 2}, {.code_bytes = 20}, {.quantize = Element::i8}}};
  for (BuildOptions options : kinds) {
    options.lists = 12;
    options.attributes = attributes;
    const engine::Snapshot snapshot = build(rows, options);
    for (const auto& [day, count] : {std::pair{0, 140}, {-200, 140}, {0, 2}}) {
      const Floats queries = Topics(12, 140, 8).draw(count, 0.7);
      const Where where{{"day", Operator::less, day}};
      const engine::IdTable table = engine::IdTable::of_ids(model.matching(where)(0));
      const auto allowed = table.upload(backend().memory());
      engine::Snapshot part = snapshot;
      for (engine::ListStore* store : part.stores.all()) *store = store->filtered(allowed.set);
      const engine::Effort effort{7, true, 24};
      Neighbors expected = engine::room_for(count, 5);
      const auto task = engine::task_for(part, engine::checked(queries.view(), "query"), 5, 7);
      engine::search_once(part, engine::writing_to(expected, task), effort);
      EXPECT_TRUE(
          same(Asked(snapshot, queries.view(), where).scanned(5, effort, day == 0 ? 0.5F : 0.1F),
               expected));
    }
  }
}

TEST_P(WhereWays, CopiesOfARowTieAmongThoseThatMatch) {
  const Bytes rows = uniform(1, 24, 10).repeated(6000);
  const Bytes queries = uniform(3, 24, 11);
  const std::array attributes = {Attribute{"number", numbers_from(0, 6000)}};
  const engine::Snapshot snapshot = build(rows, {.kind = Kind::exact, .attributes = attributes});
  const Where where{{"number", Operator::greater_equal, 2500}};
  const Neighbors expected = oracle(rows, queries, 10, Metric::euclidean,
                                    [](std::int64_t /*q*/) { return numbers_from(2500, 3500); });
  const Asked asked(snapshot, queries.view(), where);
  EXPECT_TRUE(same(asked.scanned(10, {1}, 0.5F), expected));
  EXPECT_TRUE(same(asked.ranked(10), expected));
  EXPECT_TRUE(same(asked.gathered(10), expected));
}

TEST_P(WhereWays, AQueryInDoubtLooksOnlyAtMatchingRows) {
  Floats rows = Topics(8, 130, 12).draw(1500);
  const Floats copies = normal(600, 130, 13, 0.001, 2);
  rows.add(copies.values);
  std::vector<bool> is_even(rows.rows());
  for (std::size_t i = 0; i < is_even.size(); i += 2) is_even[i] = true;
  const std::array attributes = {Attribute{"even", is_even}};
  const engine::Snapshot snapshot =
      build(rows, {.kind = Kind::exact, .code_bits = 1, .attributes = attributes});
  const Floats queries = copies.slice(0, 20);
  const Where where{{"even", Operator::equal, true}};
  const Neighbors found =
      Asked(snapshot, queries.view(), where).scanned(3, {1, true, 16, {}, 1}, 0.5F);
  EXPECT_TRUE(nearly_true(found, rows, queries, Metric::euclidean, [&](std::int64_t /*q*/) {
    std::vector<std::int64_t> ids = numbers_from(0, rows.rows());
    std::erase_if(ids, [](std::int64_t id) { return id % 2 != 0; });
    return ids;
  }));
}

}  // namespace
}  // namespace halfnn::testing
