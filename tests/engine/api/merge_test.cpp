// Merging the hits of several indexes gives those of one index of all their rows.
#include <halfnn/halfnn.hpp>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/model.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Merging, devices());

TEST_P(Merging, ShardsAnswerAsOneIndexDoes) {
  // Two levels make many ties, and the last k is more than all the rows.
  const Bytes rows = uniform(300, 6, 1, 2);
  const Floats queries = as_floats(uniform(700, 6, 2, 2));
  for (const Metric metric : all_metrics) {
    const Index whole = Index::build(rows.view(), {.metric = metric, .device = device()});
    for (const std::int64_t k : {1, 10, 310}) {
      std::vector<Neighbors> found;
      for (const auto& [first, count] : {std::pair(0, 5), {5, 0}, {5, 295}}) {
        const Ids ids = counted(first, count);
        found.push_back(Index::build(rows.slice(first, count).view(),
                                     {.metric = metric, .device = device(), .ids = ids})
                            .search(queries.view(), {.k = k, .as_keys = true}));
      }
      const std::array parts = {KeyedHits::of(found[0]), KeyedHits::of(found[1]),
                                KeyedHits::of(found[2])};
      merge_hits(std::span(parts).first(2), queries.rows(), k, parts[1], 3);
      merge_to_distances(std::span(parts).last(2), queries.view(), k, parts[2], metric, Element::u8,
                         3);
      EXPECT_TRUE(same(found[2], whole.search(queries.view(), {.k = k}))) << name_of(metric) << k;
    }
  }
}

TEST(MergeArguments, AreChecked) {
  Neighbors found{1, 1, {0}, {0}};
  const KeyedHits hits = KeyedHits::of(found);
  EXPECT_TRUE(fails(invalid, "at least one part", [&] { merge_hits({}, 1, 1, hits); }));
  EXPECT_TRUE(fails(invalid, "k is 0", [&] { merge_hits({&hits, 1}, 1, 0, hits); }));
  EXPECT_TRUE(fails(invalid, "null pointer", [&] { merge_hits({&hits, 1}, 1, 1, {}); }));
}

}  // namespace
}  // namespace halfnn::testing
