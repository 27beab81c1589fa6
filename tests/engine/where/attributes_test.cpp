// Attributes and keys through the public interface: updates, files and bad input.
#include "support/attributes.hpp"

#include <thread>

#include "halfnn/batcher.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Attributes, with_remote(devices()));

using Texts = std::vector<std::string>;
using Integers = std::vector<std::int64_t>;

/// An index, and the rows and attributes that it should hold after random updates. A row's id is
/// its number in `rows`, which may leave gaps.
class AttributeHistory {
 public:
  AttributeHistory(BuildOptions options, std::uint64_t seed)
      : options_(std::move(options)),
        model_(seed),
        random_(seed),
        rows_(uniform(40'000, 12, seed, 5)),
        index_(built()) {}

  void step() {
    std::vector<std::int64_t> held = model_.ids();
    std::ranges::shuffle(held, random_);
    held.resize(std::min<std::size_t>(held.size(), std::array{1, 30, 400}[random_() % 3]));
    switch (random_() % 8) {
      case 0:
      case 1: return write(held);
      case 2:
      case 3:
        model_.erase(held);
        EXPECT_EQ(index_.remove(held), std::ssize(held));
        return;
      case 4: return index_.compact({.retrain = random_() % 2 == 0});
      case 5:
        index_.save(folder_ / "index.hnn");
        index_ = Index::open(folder_ / "index.hnn", {options_.device, 0, {}, options_.memory});
        return;
      default:
        held.resize(held.size() + 1);
        const auto gap = static_cast<std::int64_t>(1 + random_() % 2 * 5);
        for (std::int64_t& id : held) id = next_id_ += gap;
        return write(held);
    }
  }

  void check() {
    ASSERT_TRUE(model_.is_held_by(index_));
    const Bytes queries = uniform(random_() % 2 == 0 ? 1 : 12, 12, random_(), 5);
    const Where where = model_.draw_where(queries.rows());
    const Neighbors truth = oracle(rows_, queries, 8, Metric::euclidean, model_.matching(where));
    EXPECT_TRUE(same(index_.search(queries.view(), {.k = 8, .recall = 1, .where = where}), truth));
    const Neighbors found = index_.search(queries.view(), {.k = 8, .probes = 1, .where = where});
    for (std::int64_t q = 0; q < queries.rows(); ++q) {
      const std::vector<std::int64_t> allowed = model_.matching(where)(q);
      EXPECT_EQ(
          std::ranges::count_if(found.ids_of(q),
                                [&](auto id) { return std::ranges::binary_search(allowed, id); }),
          8 - std::ranges::count(truth.ids_of(q), -1));
    }
  }

  /// So many queries with ranges of their own share bands, which span the records of all updates.
  void check_ranges() {
    const Bytes queries = uniform(300, 12, random_(), 5);
    const Where where{{"day", Operator::greater, PerQuery{numbers_from(-200, 300)}},
                      {"day", Operator::less, PerQuery{numbers_from(-180, 300)}}};
    EXPECT_TRUE(same(index_.search(queries.view(), {.k = 8, .recall = 1, .where = where}),
                     oracle(rows_, queries, 8, Metric::euclidean, model_.matching(where))));
  }

 private:
  Index built() {
    const std::vector<Attribute> attributes = model_.draw_rows(next_id_);
    model_.set(numbers_from(0, next_id_), attributes);
    BuildOptions options = options_;
    options.attributes = attributes;
    return Index::build(rows_.slice(0, next_id_).view(), options);
  }

  void write(const std::vector<std::int64_t>& ids) {
    Bytes fresh = uniform(std::ssize(ids), 12, random_(), 5);
    for (std::int64_t i = 0; i < fresh.rows(); ++i)
      std::ranges::copy(fresh.row(i), rows_.values.begin() + 12 * ids[i]);
    std::vector<Attribute> attributes = model_.draw_rows(fresh.rows());
    if (random_() % 3 == 0) attributes.erase(attributes.begin() + static_cast<int>(random_() % 4));
    index_.add(fresh.view(), {.ids = ids, .upsert = true, .attributes = attributes});
    model_.set(ids, attributes);
  }

  TemporaryFolder folder_;
  BuildOptions options_;
  AttributeModel model_;
  std::mt19937_64 random_;
  Bytes rows_;
  std::int64_t next_id_ = 1200;
  Index index_;
};

TEST_P(Attributes, FollowTheirRowsThroughRandomUpdates) {
  const MemoryOptions on_host{Originals::host};
  const std::array<BuildOptions, 5> kinds = {{{.kind = Kind::exact},
                                              {.lists = 6},
                                              {.lists = 6, .code_bits = 1},
                                              {.lists = 6, .memory = on_host},
                                              {.lists = 6, .code_bytes = 4, .memory = on_host}}};
  std::uint64_t seed = 10 * cpu_number();
  for (BuildOptions options : kinds) {
    options.device = device();
    AttributeHistory history(options, ++seed);
    for (int step = 0; step < 25 && !HasFailure(); ++step) {
      SCOPED_TRACE(::testing::Message() << "seed " << seed << ", step " << step);
      history.step();
      history.check();
      if (step % 8 == 7) history.check_ranges();
    }
  }
}

TEST_P(Attributes, AnUpsertReplacesTheRowThatHasItsKey) {
  const Bytes rows = uniform(6, 4, 1);
  Index index = Index::create(4, {.device = device(), .key = "doc"});
  const auto add = [&](std::int64_t first, const Texts& docs, AddOptions options) {
    const std::array<Attribute, 2> given = {
        {{"doc", docs}, {"first", Integers(docs.size(), first)}}};
    options.attributes = given;
    return index.add(rows.slice(first, std::ssize(docs)).view(), options);
  };
  EXPECT_EQ(index.ids_of("a"), Integers{-1});
  EXPECT_EQ(add(0, {"b", "", "a"}, {}), (Integers{0, 1, 2}));
  EXPECT_EQ(add(3, {"c", "b"}, {.upsert = true}), (Integers{3, 0}));
  EXPECT_EQ(index.fetch(Integers{0}), as_floats(rows.slice(4, 1)).values);
  EXPECT_EQ(index.attributes(Integers{0, 1}, Texts{"first"})[0].values.integers, (Integers{3, 0}));

  EXPECT_TRUE(fails(invalid, "the key 'a', given for row 1, already belongs to id 2", [&] {
    add(0, {"x", "a"}, {});
  }));
  EXPECT_TRUE(fails(invalid, "the key 'x' is given twice, for rows 0 and 1", [&] {
    add(0, {"x", "x"}, {.upsert = true});
  }));
  const Integers ids{1, 2};
  EXPECT_TRUE(fails(invalid, "already belongs to id 3", [&] { add(0, {"x", "c"}, {ids, true}); }));
  EXPECT_TRUE(fails(invalid, "the key is 'doc'", [&] { index.add(rows.view()); }));
  EXPECT_EQ(index.ids_of(Texts{"a", "b", "c", "", "x"}), (Integers{2, 0, 3, 1, -1}));

  add(0, {"a", ""}, {ids, true});
  index.remove(Integers{3});
  EXPECT_EQ(index.ids_of(Texts{"a", "", "c"}), (Integers{1, 2, -1}));
  EXPECT_EQ(add(0, {"c"}, {}), Integers{4});
}

TEST_P(Attributes, KeepEveryTypesExtremesThroughAFile) {
  constexpr double huge = std::numeric_limits<double>::infinity();
  const Integers extremes{INT64_MIN + 1, -1, INT64_MAX};
  const std::vector<Attribute> given = {
      {"integer", extremes},
      {"day", {Integers{-1, 0, 20'000}, AttributeType::date}},
      {"time", {extremes, AttributeType::timestamp}},
      {"real", std::vector{-huge, 5e-324, huge}},
      {"text", Texts{std::string("a\0b", 3), std::string(max_text_bytes, '\xff'), "=1+1"}}};
  const Bytes rows = uniform(3, 4, 2);
  const Integers ids{INT64_MAX - 1, 7, 1'000'000};
  const TemporaryFolder folder;
  Index::build(rows.view(), {.device = device(), .ids = ids, .attributes = given, .key = "integer"})
      .save(folder / "index.hnn");
  EXPECT_EQ(inspect(folder / "index.hnn").key, "integer");
  const Index index = Index::open(folder / "index.hnn", {device()});
  const std::vector<Attribute> found = index.attributes(ids);
  ASSERT_EQ(found.size(), given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto parts = [](const Attribute& one) {
      return std::tie(one.name, one.values.type, one.values.integers, one.values.reals,
                      one.values.texts, one.values.missing);
    };
    EXPECT_EQ(parts(found[i]), parts(given[i]));
  }
  EXPECT_EQ(index.ids_of(extremes), ids);

  const auto matches = [&](const Condition& condition) {
    return index.range_search(rows.slice(0, 1).view(), INFINITY, {.where = {condition}}).ids.size();
  };
  EXPECT_EQ(matches({"integer", Operator::greater, INT64_MAX}), 0);
  EXPECT_EQ(matches({"integer", Operator::greater_equal, INT64_MIN}), 3);
  EXPECT_EQ(matches({"integer", Operator::less, 0x1p63}), 3);
  EXPECT_EQ(matches({"integer", Operator::not_in, Integers{INT64_MAX, -1}}), 1);
  EXPECT_EQ(matches({"real", Operator::greater, -0.0}), 2);
  EXPECT_EQ(matches({"real", Operator::not_equal, NAN}), 0);
  const Values just_before_1970{Integers{-1}, AttributeType::timestamp};
  EXPECT_EQ(matches({"day", Operator::less_equal, just_before_1970}), 1);
  EXPECT_EQ(matches({"day", Operator::equal, just_before_1970}), 0);
  EXPECT_EQ(matches({"time", Operator::less, Values{Integers{0}, AttributeType::date}}), 2);
  EXPECT_EQ(matches({"text", Operator::greater, "a"}), 2);
}

TEST_P(Attributes, AFileHoldsNoTextOfARemovedOrReplacedRow) {
  const Bytes rows = uniform(3000, 4, 3);
  Texts notes(3000, "plain");
  notes[5] = "removed secret";
  notes[6] = "replaced secret";
  const std::array given = {Attribute{"note", notes}};
  Index index = Index::build(rows.view(), {.device = device(), .attributes = given});
  index.remove(Integers{5});
  index.upsert(rows.slice(0, 1).view(), Integers{6});
  const TemporaryFolder folder;
  index.save(folder / "index.hnn");
  const std::string bytes = contents_of(folder / "index.hnn");
  EXPECT_NE(bytes.find("plain"), std::string::npos);
  EXPECT_EQ(bytes.find("secret"), std::string::npos);
}

TEST_P(Attributes, MayFirstComeWithAnAdd) {
  const Bytes rows = uniform(20, 4, 4);
  Index index = Index::build(rows.slice(0, 18).view(), {.device = device()});
  const std::array given = {Attribute{"day", Integers{1, 2}}};
  index.add(rows.slice(18, 2).view(), {.attributes = given});
  index.compact({.retrain = true});
  EXPECT_EQ(index.attributes(Integers{3, 19})[0].values.missing, (std::vector<std::uint8_t>{1, 0}));
  EXPECT_EQ(
      index.search(rows.slice(0, 1).view(), {.k = 2, .where = {{"day", Operator::not_equal, 1}}})
          .ids,
      (Integers{19, -1}));
  EXPECT_TRUE(
      fails(ErrorCode::not_found, "no row with id 20", [&] { index.attributes(Integers{20}); }));
}

TEST_P(Attributes, BadOnesAreNamedAndChangeNothing) {
  const Bytes rows = uniform(2, 4, 5);
  const std::vector<Attribute> given = {{"day", Integers{1, 2}}, {"tenant", Texts{"a", "b"}}};
  Index index = Index::build(rows.view(), {.device = device(), .attributes = given});
  const auto adding = [&](const std::vector<Attribute>& attributes) {
    return [&, attributes] { index.add(rows.view(), {.attributes = attributes}); };
  };
  constexpr ErrorCode bad = ErrorCode::bad_value;
  EXPECT_TRUE(fails(invalid, "no attribute 'dya'; it has 'day', 'tenant'",
                    adding({{"dya", Integers{1, 2}}})));
  EXPECT_TRUE(fails(invalid, "2 rows, but the attribute 'day' has 1 values", adding({{"day", 1}})));
  EXPECT_TRUE(fails(invalid, "'day' is given twice", adding({given[0], given[0]})));
  EXPECT_TRUE(fails(invalid, "'tenant' has the type text, but is given the integer 1",
                    adding({{"tenant", Integers{1, 2}}})));
  EXPECT_TRUE(
      fails(bad, "row 1 has the real 2.5 for 'day'", adding({{"day", std::vector{1.0, 2.5}}})));
  EXPECT_TRUE(fails(bad, "cannot hold", adding({{"day", Integers{1, INT64_MIN}}})));
  EXPECT_TRUE(
      fails(bad, "4097 bytes of text", adding({{"tenant", Texts{"", std::string(4097, 'x')}}})));
  EXPECT_TRUE(fails(invalid, "at most 64", adding(std::vector(65, given[0]))));
  EXPECT_TRUE(fails(invalid, "has no key", [&] { index.ids_of("a"); }));
  const std::array reals = {Attribute{"price", std::vector{1.0, 2.0}}};
  EXPECT_TRUE(fails(invalid, "must be text or integer",
                    [&] { Index::build(rows.view(), {.attributes = reals, .key = "price"}); }));
  EXPECT_EQ(index.info().next_id, 2);

  const auto asking = [&](const Where& where, ExcludedIds excluded = {}) {
    return [&, where, excluded] {
      index.search(rows.view(), {.where = where, .exclude_ids = excluded});
    };
  };
  EXPECT_TRUE(fails(invalid, "no attribute 'x\\x0a'", asking({{"x\n", Operator::equal, 1}})));
  EXPECT_TRUE(fails(invalid, "but is given the text '1'", asking({{"day", Operator::equal, "1"}})));
  EXPECT_TRUE(fails(invalid, "values for 1 queries, but there are 2",
                    asking({{"day", Operator::less, PerQuery{1}}})));
  EXPECT_TRUE(fails(invalid, "has 2 values; it takes one",
                    asking({{"day", Operator::less, Integers{1, 2}}})));
  EXPECT_TRUE(fails(invalid, "offsets that do not rise",
                    asking({{"day", Operator::in, PerQuery{1, {0, 2, 1}}}})));
  EXPECT_TRUE(fails(invalid, "the limit is 1000000",
                    asking({{"day", Operator::in, Integers(max_listed + 1)}})));
  EXPECT_TRUE(fails(invalid, "65 conditions",
                    asking(Where::any_of({std::vector(65, Condition("day", Operator::less, 1))}))));
  const Integers ids{1, -2, 0};
  EXPECT_TRUE(fails(invalid, "position 1 is -2", asking({}, {ids})));
  EXPECT_TRUE(fails(invalid, "2 queries with 3 each need 6", asking({}, {ids, 3})));

  Floats queries = as_floats(rows);
  queries.values.back() = NAN;
  for (const std::int64_t day : {0, 1}) {
    EXPECT_TRUE(fails(bad, "query 1", [&] {
      index.search(queries.view(), {.where = {{"day", Operator::equal, day}}});
    }));
  }
}

TEST_P(Attributes, ConditionsHoldWithFiltersRangesKeysAndProgress) {
  const Bytes rows = clustered(3000, 16, 6);
  const Bytes queries = uniform(2100, 16, 7);
  AttributeModel model(8);
  const std::vector<Attribute> attributes = model.draw_rows(3000);
  model.set(numbers_from(0, 3000), attributes);
  const Index index =
      Index::build(rows.view(), {.lists = 10, .device = device(), .attributes = attributes});
  const Where where{{"day", Operator::greater, PerQuery{numbers_from(-1000, 2100)}}};
  const Integers excluded = numbers_from(0, 2100);
  SearchOptions options{.k = 3, .recall = 1, .where = where, .exclude_ids = {excluded, 1}};
  const Neighbors whole = index.search(queries.view(), options);
  options.progress = [](std::string_view /*stage*/, double /*done*/) {};
  EXPECT_TRUE(same(index.search(queries.view(), options), whole));

  const Bytes few = queries.slice(0, 6);
  const Where own{{"day", Operator::greater, PerQuery{Integers{-300, 0, 100, 240, 248, 300}}}};
  const Neighbors truth = oracle(rows, few, 200, Metric::euclidean, model.matching(own));
  const float radius = truth.distances_of(1)[150];
  const RangeNeighbors near =
      index.range_search(few.view(), radius, {.recall = 1, .limit = 200, .where = own});
  for (std::int64_t q = 0; q < 6; ++q) {
    const auto count =
        std::ranges::upper_bound(truth.distances_of(q), radius) - truth.distances_of(q).begin();
    EXPECT_TRUE(std::ranges::equal(near.ids_of(q), truth.ids_of(q).first(count)));
  }

  const Filter filter = Filter::of_ids(numbers_from(1000, 1500));
  const Neighbors both = oracle(rows, few, 10, Metric::euclidean, [&](std::int64_t q) {
    std::vector<std::int64_t> ids = model.matching(own)(q);
    std::erase_if(ids, [](std::int64_t id) { return id < 1000 || id >= 2500; });
    return ids;
  });
  for (const Filter& each : {filter, index.prepare(filter)})
    EXPECT_TRUE(same(index.search(few.view(), {.recall = 1, .filter = each, .where = own}), both));
}

TEST_P(Attributes, ConditionsWorkUnderHammingAndWithoutOriginals) {
  const Bytes rows = uniform(2000, 16, 9);
  const Bytes queries = uniform(3, 16, 10);
  const std::array given = {Attribute{"number", numbers_from(0, 2000)}};
  const std::array<BuildOptions, 2> kinds = {
      {{.metric = Metric::hamming}, {.code_bytes = 4, .memory = {Originals::dropped}}}};
  for (BuildOptions options : kinds) {
    options.lists = 8;
    options.device = device();
    options.attributes = given;
    const Index index = Index::build(rows.view(), options);
    for (const std::int64_t count : {0, 4, 40, 1500}) {
      const Filter filter = Filter::of_ids(numbers_from(0, count));
      EXPECT_TRUE(same(
          index.search(queries.view(), {.probes = 8, .where = {{"number", Operator::less, count}}}),
          index.search(queries.view(), {.probes = 8, .filter = filter})));
    }
    if (options.metric != Metric::hamming) continue;

    // These queries share bands.
    const Bytes many = uniform(400, 16, 13);
    const Where own{{"number", Operator::greater_equal, PerQuery{numbers_from(0, 400)}},
                    {"number", Operator::less, PerQuery{numbers_from(50, 400)}}};
    const Neighbors found = index.search(many.view(), {.recall = 1, .where = own});
    for (std::int64_t q = 0; q < 400; q += 7) {
      const Filter filter = Filter::of_ids(numbers_from(q, 50));
      const Neighbors alone =
          index.search(many.slice(q, 1).view(), {.probes = 8, .filter = filter});
      EXPECT_TRUE(std::ranges::equal(found.ids_of(q), alone.ids)) << q;
    }
  }
}

TEST_P(Attributes, CallsWithDifferentConditionsShareABatcher) {
  const Bytes rows = uniform(1500, 8, 11, 4);
  AttributeModel model(12);
  const std::vector<Attribute> attributes = model.draw_rows(1500);
  model.set(numbers_from(0, 1500), attributes);
  const Index index =
      Index::build(rows.view(), {.lists = 5, .device = device(), .attributes = attributes});
  const Where common{{"new", Operator::equal, true}};
  const Batcher batcher(index, {.k = 5, .recall = 1, .where = common},
                        {.max_wait = std::chrono::milliseconds(20)});
  std::vector<Where> wheres(60);
  for (std::size_t i = 1; i < wheres.size(); ++i) wheres[i] = model.draw_where(1);
  std::vector<Neighbors> found(wheres.size());
  const Integers excluded = numbers_from(0, 60);
  std::vector<std::jthread> callers;
  callers.reserve(12);
  for (int first = 0; first < 12; ++first) {
    callers.emplace_back([&, first] {
      EXPECT_TRUE(fails(invalid, "no attribute", [&] {
        batcher.search(rows.slice(0, 1).view(), {{"x", Operator::less, 1}});
      }));
      for (int i = first; i < 60; i += 12)
        found[i] = batcher.search(rows.slice(i, 1).view(), wheres[i], std::span(excluded).first(i));
    });
  }
  callers.clear();
  const Integers allowed = model.matching(common)(0);
  for (int i = 0; i < 60; ++i) {
    EXPECT_TRUE(same(found[i],
                     oracle(rows, rows.slice(i, 1), 5, Metric::euclidean, [&](std::int64_t /*q*/) {
                       Integers ids;
                       std::ranges::set_intersection(
                           model.matching(wheres[i], {std::span(excluded).first(i)})(0), allowed,
                           std::back_inserter(ids));
                       return ids;
                     })));
  }
}

}  // namespace
}  // namespace halfnn::testing
