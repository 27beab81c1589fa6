// The public API: its errors and its callbacks.
#include <halfnn/halfnn.hpp>
#include <limits>
#include <map>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/oracle.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Api, devices());

TEST_P(Api, BadValuesNameTheirRow) {
  const Bytes rows = uniform(300, 8, 1);
  const Index index = Index::build(rows.view(), {.device = device()});
  Floats bad = as_floats(rows);
  const auto build_bad = [&] { Index::build(bad.view(), {.device = device()}); };
  for (const float value : {std::nanf(""), -std::numeric_limits<float>::infinity()}) {
    bad.values[217 * 8 + 3] = bad.values.back() = value;
    EXPECT_TRUE(fails(ErrorCode::bad_value, "row 217", build_bad));
    EXPECT_TRUE(fails(ErrorCode::bad_value, "query 217", [&] { index.search(bad.view()); }));
  }
  EXPECT_TRUE(same(index.search(rows.view()), oracle(rows, rows, 10)));
}

TEST_P(Api, AnErrorGivesTheRowAtFault) {
  Floats rows = normal(30, 4, 1);
  const Index index = Index::build(rows.view(), {.device = device()});
  rows.values[17 * 4] = std::nanf("");
  try {
    index.search(rows.view());
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_EQ(error.row(), 17);
  }
}

TEST_P(Api, KeysGiveTheDistancesOfWholeAndFractionalQueriesAlike) {
  const Bytes rows = uniform(300, 8, 1);
  Floats queries = as_floats(uniform(5, 8, 2));
  queries.values[3 * 8] += 0.5F;
  for (const Metric metric : {Metric::euclidean, Metric::sqeuclidean, Metric::cosine, Metric::ip}) {
    const Index index = Index::build(rows.view(), {.metric = metric, .device = device()});
    std::vector<float> keys = index.search(queries.view(), {.k = 7, .as_keys = true}).distances;
    keys_to_distances(keys, queries.view(), metric, Element::u8);
    EXPECT_EQ(keys, index.search(queries.view(), {.k = 7}).distances);

    keys.pop_back();
    EXPECT_TRUE(fails(ErrorCode::invalid_argument, "34 keys cannot be shared evenly among 5",
                      [&] { keys_to_distances(keys, queries.view(), metric, Element::u8); }));
  }
}

TEST_P(Api, BadSearchArgumentsAreRefused) {
  const Bytes rows = uniform(20, 8, 1);
  const Index index = Index::build(rows.view(), {.device = device()});
  const auto refuses = [&](std::string_view words, const SearchOptions& options) {
    return fails(invalid, words, [&] { index.search(rows.view(), options); });
  };
  EXPECT_TRUE(refuses("k is 0", {.k = 0}));
  EXPECT_TRUE(refuses("from 1 to 100000", {.k = std::numeric_limits<std::int64_t>::max()}));
  EXPECT_TRUE(refuses("recall is 1.5", {.recall = 1.5}));
  EXPECT_TRUE(refuses("recall is nan", {.recall = std::nan("")}));
  EXPECT_TRUE(refuses("probes is 0", {.probes = 0}));
  EXPECT_TRUE(refuses("not both", {.recall = 0.9, .probes = 1}));
  EXPECT_TRUE(fails(invalid, "4 values, but the index holds 8-dimensional",
                    [&] { index.search(view(rows.values, 4)); }));
  std::vector<std::int64_t> ids(199);
  std::vector<float> distances(200);
  EXPECT_TRUE(fails(invalid, "need 200", [&] { index.search(rows.view(), ids, distances); }));
}

TEST_P(Api, BadBuildArgumentsAreRefused) {
  const Bytes rows = uniform(20, 8, 1);
  const auto refuses = [&](std::string_view words, View data, BuildOptions options = {}) {
    options.device = device();
    return fails(invalid, words, [&] { Index::build(data, options); });
  };
  EXPECT_TRUE(refuses("from 1 to 16384", view(rows.values.data(), 1, max_dim + 1)));
  EXPECT_TRUE(refuses("from 0 to 2000000000", view(rows.values.data(), max_rows + 1, 8)));
  EXPECT_TRUE(refuses("null", view<float>(nullptr, 1, 8)));
  EXPECT_TRUE(refuses("lists is 0", rows.view(), {.lists = 0}));
  EXPECT_TRUE(refuses("no lists", rows.view(), {.kind = Kind::exact, .lists = 2}));
  EXPECT_TRUE(refuses("tuning query has 4", rows.view(), {.tune_with = view(rows.values, 4)}));
  EXPECT_TRUE(fails(invalid, "160 values", [&] { view(rows.values, 7); }));
}

TEST_P(Api, PinnedBuffersAreWrittenOnlyAsFarAsNeeded) {
  const Bytes rows = uniform(5000, 32, 1);
  const Index index = Index::build(rows.view(), {.lists = 16, .device = device()});
  const Bytes plain = rows.slice(0, 3000);
  const std::pmr::vector<std::uint8_t> queries(plain.values.begin(), plain.values.end(),
                                               pinned_memory());
  std::pmr::vector<std::int64_t> ids(30'001, 77, pinned_memory());
  std::pmr::vector<float> distances(30'001, 77, pinned_memory());
  index.search(view(queries, 32), ids, distances);
  EXPECT_TRUE(same({3000, 10, {ids.begin(), ids.end() - 1}, {distances.begin(), distances.end()}},
                   index.search(plain.view())));
  EXPECT_EQ(ids.back(), 77);
  EXPECT_EQ(distances.back(), 77);
}

TEST_P(Api, InfoDescribesTheIndex) {
  const IndexInfo info =
      Index::build(clustered(50'000, 128, 1).view(), {.seed = 9, .device = device()}).info();
  EXPECT_EQ(info.kind, Kind::ivf_flat);
  EXPECT_EQ(std::tuple(info.rows, info.dim, info.lists, info.seed),
            std::tuple(50'000, 128, 256, 9));
  EXPECT_TRUE(info.device.starts_with(GetParam()));
  EXPECT_GE(info.memory_bytes, 50'000 * 128);
  EXPECT_LE(info.memory_bytes, 50'000 * 128 * 115 / 100);
}

TEST_P(Api, ProgressRisesToOneAndCanAbandonABuild) {
  const Bytes rows = uniform(2000, 8, 1);
  std::map<std::string, double, std::less<>> reached;
  const auto watch = [&](std::string_view stage, double done) {
    EXPECT_GE(done, std::exchange(reached[std::string(stage)], done));
  };
  Index::build(rows.view(), {.lists = 8, .device = device(), .progress = watch});
  EXPECT_EQ(reached.size(), 4);
  for (const auto& [stage, done] : reached) EXPECT_EQ(done, 1) << stage;

  const auto stop = [](std::string_view /*stage*/, double /*done*/) { throw std::range_error(""); };
  EXPECT_THROW(Index::build(rows.view(), {.device = device(), .progress = stop}), std::range_error);
}

TEST(Devices, AutoLogsItsChoiceAndAMissingGpuIsAnError) {
  const Bytes rows = uniform(3, 2, 1);
  std::string logged;
  set_log_handler([&](LogLevel /*level*/, std::string_view message) { logged += message; });
  const Index index = Index::build(rows.view());
  set_log_handler({});
  EXPECT_TRUE(logged.starts_with("using " + index.info().device)) << logged;
  EXPECT_TRUE(fails(ErrorCode::device, "cannot use cuda:99",
                    [&] { Index::build(rows.view(), {.device = Device::cuda(99)}); }));
}

TEST(Names, ParseOrListTheChoices) {
  EXPECT_EQ(parse_metric(name_of(Metric::sqeuclidean)), Metric::sqeuclidean);
  EXPECT_EQ(parse_metric("angular"), Metric::cosine);
  EXPECT_EQ(parse_storage("f16"), Element::f16);
  EXPECT_EQ(parse_storage("auto"), std::nullopt);
  EXPECT_EQ(parse_kind("ivf-flat"), Kind::ivf_flat);
  EXPECT_EQ(parse_device("cuda:3").ordinal, 3);
  EXPECT_TRUE(
      fails(invalid, "euclidean, sqeuclidean, cosine, ip", [] { parse_metric("jaccard"); }));
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
    EXPECT_TRUE(fails(invalid, "cuda:N", [&] { parse_device(name); })) << name;
  }
}

}  // namespace
}  // namespace halfnn::testing
