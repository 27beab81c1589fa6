// Searches among some of the ids.
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/model.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Filters, devices());

TEST_P(Filters, FewIdsComeAloneAndThenMinusOne) {
  const Floats rows = as_floats(uniform(1003, 12, 1));
  Model model(12);
  model.put(rows, counted(0, 1003));
  for (const std::int64_t lists : {1, 20}) {
    const Index index = Index::build(rows.view(), {.lists = lists, .device = device()});
    for (const Ids& allowed : {Ids{900, 3, 64, 3}, Ids{}, Ids{1002}}) {
      std::vector<std::uint8_t> mask(1003);
      for (const std::int64_t id : allowed) mask[id] = 7;
      for (const Filter& plain : {Filter::of_ids(allowed), Filter::of_mask(mask)}) {
        for (const Filter& filter : {plain, index.prepare(plain)}) {
          EXPECT_TRUE(
              model.only(allowed).finds(index.search(rows.view(), {.filter = filter}), rows));
        }
      }
    }
  }
}

TEST_P(Filters, AShortMaskAndANegativeIdAreRefused) {
  const Bytes rows = uniform(1003, 4, 1);
  const Index index = Index::build(rows.view(), {.device = device()});
  const Filter mask = Filter::of_mask(std::vector<std::uint8_t>(1002, 1));
  EXPECT_TRUE(fails(invalid, "1002 entries", [&] { index.search(rows.view(), {.filter = mask}); }));
  EXPECT_TRUE(fails(invalid, "1002 entries", [&] { index.prepare(mask); }));
  EXPECT_TRUE(fails(invalid, "negative", [] { Filter::of_ids(Ids{4, -1}); }));
}

TEST_P(Filters, APreparedFilterFollowsItsIndexAndServesOthers) {
  const Floats rows = as_floats(clustered(4000, 16, 1));
  const Floats queries = rows.slice(0, 40);
  const Ids allowed = counted(0, 3000, 2);
  Index index = Index::build(rows.view(), {.lists = 10, .device = device()});
  const Index other = Index::build(rows.slice(0, 100).view(), {.device = Device::cpu()});
  const SearchOptions options{.recall = 1, .filter = index.prepare(Filter::of_ids(allowed))};
  Model model(16);
  model.put(rows, counted(0, 4000));
  const Model of_other = model.only(counted(0, 50, 2));

  model.put(queries, index.add(queries.view()));
  EXPECT_EQ(index.remove(counted(0, 10)), model.remove(counted(0, 10)));
  EXPECT_TRUE(model.only(allowed).finds(index.search(queries.view(), options), queries));
  index.compact({.lists = 5});
  EXPECT_TRUE(model.only(allowed).finds(index.search(queries.view(), options), queries));
  EXPECT_TRUE(of_other.finds(other.search(queries.view(), options), queries));
  index = Index::build(rows.slice(0, 100).view(), {.device = device()});
  EXPECT_TRUE(of_other.finds(index.search(queries.view(), options), queries));
}

TEST_P(Filters, TheRecallAskedForIsKept) {
  constexpr std::int64_t count = 100'000;
  const Floats all = as_floats(clustered(count + 300, 24, 1));
  const Floats rows = all.slice(0, count);
  const Floats queries = all.slice(count, 300);
  const Index index = Index::build(rows.view(), {.device = device()});
  Model model(24);
  model.put(rows, counted(0, count));

  std::vector<Ids> choices;
  for (const std::int64_t step : {2, 10, 100, 1000})
    choices.push_back(counted(0, count / step, step));
  // One side of the data, so that the nearest lists of many queries hold no allowed row.
  const float divide = rows.row(0)[0];
  choices.emplace_back();
  for (std::int64_t id = 0; id < count; ++id) {
    if (rows.row(id)[0] > divide) choices.back().push_back(id);
  }
  for (const Ids& allowed : choices) {
    const Filter filter = index.prepare(Filter::of_ids(allowed));
    const Neighbors found = index.search(queries.view(), {.filter = filter});
    EXPECT_GE(model.only(allowed).recall_of(found, queries), 0.94) << allowed.size();
    EXPECT_TRUE(std::ranges::all_of(
        found.ids, [&](std::int64_t id) { return std::ranges::binary_search(allowed, id); }));
  }
  EXPECT_LT(index.probes_for({.filter = index.prepare(Filter::of_ids(choices[0]))}),
            index.info().lists / 4);
}

}  // namespace
}  // namespace halfnn::testing
