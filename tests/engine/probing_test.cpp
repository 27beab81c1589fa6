// A search gives exactly the nearest rows of the lists that it should probe.
#include <rapidcheck.h>

#include <cstdlib>
#include <numeric>

#include "support/backends.hpp"
#include "support/oracle.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Probing, variants());

/// The rows of a query's nearest lists, with probes doubled while those are fewer than k.
Candidates probed_rows(const engine::Snapshot& index, const Bytes& queries, std::int64_t k,
                       int probes) {
  if (index.lists.view().count == 1) return {};
  return [&index, &queries, k, probes, lists = members_of(index)](std::int64_t query) {
    std::vector<std::int32_t> ranks(lists.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    const kernels::Matrix one{queries.row(query).data(), kernels::Element::u8, 1,
                              static_cast<int>(queries.dim)};
    index.compute.backend->rank_lists(one, index.centroids.table(), ranks);
    for (int used = probes;; used *= 2) {
      std::vector<std::int64_t> ids;
      for (std::size_t list = 0; list < lists.size(); ++list) {
        if (ranks[list] < used) ids.insert(ids.end(), lists[list].begin(), lists[list].end());
      }
      if (std::ssize(ids) >= k || used >= std::ssize(lists)) return ids;
    }
  };
}

::testing::AssertionResult probes_rightly(const engine::Snapshot& index, const Bytes& rows,
                                          const Bytes& queries, int k, int probes) {
  return same(search(index, queries.view(), {.k = k, .probes = probes}),
              oracle(rows, queries, k, index.settings.metric,
                     probed_rows(index, queries, k, probes)))
         << " (k " << k << ", probes " << probes << ")";
}

TEST_P(Probing, ManyListsAndManyProbes) {
  const Bytes all = clustered(12'060, 20, 1);
  const Bytes rows = all.slice(0, 12'000);
  const auto index = build(rows, {.lists = 1100});
  for (const int probes : {1, 7, 176, 177, 600, 1099}) {
    EXPECT_TRUE(probes_rightly(index, rows, all.slice(12'000, 60), 10, probes));
  }
}

TEST_P(Probing, LongListsThatManyQueriesShare) {
  for (const int dim : {128, 200, 320}) {
    const Bytes all = clustered(3000, dim, 2);
    const Bytes rows = all.slice(0, 2400);
    EXPECT_TRUE(probes_rightly(build(rows, {.lists = 4}), rows, all.slice(2400, 600), 10, 2));
  }
}

TEST_P(Probing, AnyShapeEqualsTheOracle) {
  const auto property = [&] {
    // Small and large values are equally likely, at any of RapidCheck's sizes.
    const auto up_to = [](int bits) {
      const int top = *rc::gen::resize(100, rc::gen::inRange(0, bits + 1));
      return *rc::gen::resize(100, rc::gen::inRange(1 << top >> 1, 1 << top)) + 1;
    };
    const int dim = up_to(9);
    const int levels = *rc::gen::element(2, 4, 256);
    const auto seed = *rc::gen::arbitrary<std::uint32_t>();
    const Bytes rows = uniform(up_to(9) + 20, dim, seed, levels).repeated(up_to(3));
    const Bytes queries = uniform(up_to(7), dim, seed + 1, levels);
    const Metric metric = *rc::gen::element(Metric::euclidean, Metric::sqeuclidean);
    const auto index = build(rows, {.metric = metric, .lists = up_to(6), .seed = seed});
    const int k = up_to(9);
    const auto result = probes_rightly(index, rows, queries, k, up_to(6));
    if (!result) RC_FAIL(result.message());
  };
  ::setenv("RC_PARAMS", "seed=1 max_success=120", 0);  // Set it yourself to try other cases.
  EXPECT_TRUE(rc::check(property));
}

TEST_P(Probing, OnlyATinyBufferNeedsTheRetryPath) {
  const Bytes all = clustered(20'200, 32, 3);
  const Bytes rows = all.slice(0, 20'000);
  const Bytes queries = all.slice(20'000, 200);
  SearchReport report;
  EXPECT_TRUE(same(search(build(rows), queries.view(), {.k = 20, .report = &report}),
                   oracle(rows, queries, 20)));
  EXPECT_EQ(report.retried, GetParam() == "cuda_tiny" ? queries.rows() : 0);
}

}  // namespace
}  // namespace halfnn::testing
