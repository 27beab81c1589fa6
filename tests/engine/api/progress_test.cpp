// A search that is asked for its progress.
#include <algorithm>
#include <cmath>
#include <halfnn/halfnn.hpp>

#include "support/backends.hpp"
#include "support/errors.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(SearchProgress, with_remote(devices()));

TEST_P(SearchProgress, RisesToOneAndChangesNoResult) {
  const Index index = Index::build(clustered(500, 8, 1).view(), {.lists = 4, .device = device()});
  for (const auto& [count, parts] : {std::pair{1, 1}, {1999, 1}, {3001, 3}}) {
    const Bytes queries = clustered(count, 8, 2);
    std::vector<double> shares;
    const auto note = [&](std::string_view stage, double done) {
      EXPECT_EQ(stage, "searching");
      shares.push_back(done);
    };
    SearchReport report;
    EXPECT_TRUE(
        same(index.search(queries.view(), {.probes = 2, .report = &report, .progress = note}),
             index.search(queries.view(), {.probes = 2})));
    ASSERT_EQ(shares.size(), parts + 1);
    EXPECT_EQ(std::pair(shares.front(), shares.back()), std::pair(0.0, 1.0));
    EXPECT_TRUE(std::ranges::is_sorted(shares));
    EXPECT_TRUE(on_gpu() || report.survivors >= 10 * count) << "the report covers every part";
  }
}

TEST_P(SearchProgress, KeepsTheNumberOfABadQueryAndCanStopTheSearch) {
  const Index index = Index::build(normal(100, 4, 1).view(), {.device = device()});
  Floats queries = normal(3000, 4, 2);
  const auto stop = [](std::string_view /*stage*/, double done) {
    if (done > 0.5) throw std::range_error("enough");
  };
  EXPECT_THROW(index.search(queries.view(), {.progress = stop}), std::range_error);
  queries.values[2500 * 4] = NAN;
  EXPECT_TRUE(fails(ErrorCode::bad_value, "query 2500",
                    [&] { index.search(queries.view(), {.progress = stop}); }));
  EXPECT_TRUE(fails(invalid, "no progress", [&] { Batcher(index, {.progress = stop}); }));
}

}  // namespace
}  // namespace halfnn::testing
