// The hamming metric, whose distances equal the squared Euclidean ones of the unpacked bits.
#include <halfnn/halfnn.hpp>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/model.hpp"
#include "support/recalls.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(HammingScan, variants());
HALFNN_SUITE(Hamming, with_remote(devices()));

Floats unpacked(const Bytes& packed) {
  Floats bits{8 * packed.dim, {}};
  for (const std::uint8_t byte : packed.values) {
    for (int bit = 0; bit < 8; ++bit) bits.values.push_back(static_cast<float>(byte >> bit & 1));
  }
  return bits;
}

/// The signs of the values, which is how embeddings are usually made binary.
Bytes signs_of(const Floats& rows) {
  Bytes packed{rows.dim / 8, std::vector<std::uint8_t>(rows.values.size() / 8)};
  for (std::size_t i = 0; i < rows.values.size(); ++i)
    packed.values[i / 8] |= static_cast<int>(rows.values[i] > 0) << i % 8;
  return packed;
}

TEST_P(HammingScan, FindsTheNearestRowsOfTheProbedLists) {
  for (const auto& [dim, count, lists] :
       {std::tuple{1, 3000, 1}, {8, 1500, 12}, {17, 700, 5}, {100, 300, 3}, {2048, 30, 2}}) {
    const Bytes rows = uniform(count, dim, dim);
    const Bytes tuning = uniform(200, dim, 1);
    const Bytes queries = tuning.slice(0, 9);
    const auto index =
        build(rows, {.metric = Metric::hamming, .lists = lists, .tune_with = tuning.view()});
    for (const auto& [k, probes] : {std::pair{1, 1}, {10, 2}, {400, 12}}) {
      EXPECT_TRUE(same(search(index, queries.view(), {.k = k, .probes = probes}),
                       oracle(unpacked(rows), unpacked(queries), k, Metric::sqeuclidean,
                              probed_rows(index, queries.view(), k, probes))))
          << dim << " bytes, k = " << k;
    }
  }
}

TEST_P(Hamming, ListsReachTheRecallWithFewProbes) {
  Topics topics(200, 128, 1);
  const Bytes rows = signs_of(topics.draw(6000, 0.8));
  const Index index = Index::build(
      rows.view(), {.metric = Metric::hamming, .kind = Kind::ivf_flat, .device = device()});
  EXPECT_LT(4 * index.probes_for({}), index.info().lists);
  EXPECT_GT(recall_on(index, as_floats(signs_of(topics.draw(1000, 0.8)))), 0.94);
  // Queries on other topics get their recall through an audit.
  EXPECT_GT(recall_on(index, as_floats(signs_of(Topics(200, 128, 2).draw(1000)))), 0.94);
}

TEST_P(Hamming, WorksWithUpdatesFiltersRangesFilesAndKeys) {
  const TemporaryFolder folder;
  const Bytes rows = uniform(2500, 5, 1);
  const Bytes queries = uniform(12, 5, 2);
  Index index = Index::create(5, {.metric = Metric::hamming, .lists = 6, .device = device()});
  Model model(40, Metric::sqeuclidean);
  index.add(rows.slice(0, 2400).view());
  model.put(unpacked(rows.slice(0, 2400)), counted(0, 2400));
  index.upsert(as_floats(rows.slice(2400, 100)).view(), counted(0, 100, 3));
  model.put(unpacked(rows.slice(2400, 100)), counted(0, 100, 3));
  EXPECT_EQ(index.remove(counted(1, 500, 4)), model.remove(counted(1, 500, 4)));
  EXPECT_EQ(index.fetch(Ids{3}), as_floats(rows.slice(2401, 1)).values);
  index.save(folder / "index");
  EXPECT_EQ(inspect(folder / "index").metric, Metric::hamming);
  const Index streamed =
      Index::open(folder / "index", {.device = device(), .memory = {.originals = Originals::file}});

  const Ids allowed = counted(0, 1000, 2);
  for (const Index* one : {&std::as_const(index), &streamed}) {
    const Neighbors found = one->search(queries.view(), {.k = 200, .recall = 1});
    EXPECT_TRUE(model.finds(found, unpacked(queries)));
    EXPECT_TRUE(model.only(allowed).finds(
        one->search(queries.view(), {.filter = Filter::of_ids(allowed)}), unpacked(queries)));

    const RangeNeighbors near = one->range_search(queries.view(), 13, {.recall = 1});
    const auto within =
        std::ranges::count_if(found.distances_of(0), [](float d) { return d <= 13; });
    ASSERT_GT(within, 0);
    EXPECT_TRUE(std::ranges::equal(near.ids_of(0), found.ids_of(0).first(within)));

    Neighbors keyed = one->search(queries.view(), {.k = 200, .recall = 1, .as_keys = true});
    keys_to_distances(keyed.distances, queries.view(), Metric::hamming, Element::u8);
    EXPECT_TRUE(same(keyed, found));
  }
}

TEST_P(Hamming, ValuesThatAreNotBytesAndOptionsThatDoNotApplyAreNamed) {
  const Bytes rows = uniform(300, 4, 1);
  const auto built = [&](BuildOptions options, View view) {
    options.metric = Metric::hamming;
    options.device = device();
    return [=] { Index::build(view, options); };
  };
  EXPECT_TRUE(fails(invalid, "take no codes", built({.code_bits = 1}, rows.view())));
  EXPECT_TRUE(fails(invalid, "take no codes", built({.kind = Kind::ivf_pq}, rows.view())));
  EXPECT_TRUE(fails(invalid, "u8, not f16", built({.storage = Element::f16}, rows.view())));
  EXPECT_TRUE(fails(invalid, "at most 2048", built({}, uniform(2, 2049, 1).view())));

  Floats bad = as_floats(rows);
  bad.values[2 * 4 + 1] = -3;
  const auto names = [](std::string_view noun, const std::function<void()>& work) {
    return fails(ErrorCode::bad_value, std::string(noun) + " 2 holds -3 in column 1; hamming",
                 work);
  };
  EXPECT_TRUE(names("row", built({}, bad.view())));
  Index index =
      Index::build(rows.view(), {.metric = Metric::hamming, .lists = 4, .device = device()});
  EXPECT_TRUE(names("row", [&] { index.add(bad.view()); }));
  EXPECT_TRUE(names("query", [&] { index.search(bad.view(), {.probes = 1}); }));
  EXPECT_TRUE(names("query", [&] { index.search(bad.view(), {.recall = 1}); }));
  EXPECT_TRUE(names("query", [&] { index.range_search(bad.view(), 3); }));
  EXPECT_TRUE(names("tuning query", [&] { index.tune(bad.view()); }));
  EXPECT_TRUE(fails(ErrorCode::bad_value, "hamming",
                    [&] { Batcher(index).search(bad.slice(2, 1).view()); }));
  EXPECT_EQ(index.size(), 300);
}

}  // namespace
}  // namespace halfnn::testing
