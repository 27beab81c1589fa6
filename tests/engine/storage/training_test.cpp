// k-means and the filling of lists.
#include <algorithm>
#include <numeric>

#include "kernels/cpu.hpp"
#include "support/backends.hpp"
#include "support/oracle.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Training, devices());

TEST_P(Training, ASeedFixesTheIndexOnEveryBackEndAndThreadCount) {
  const Bytes rows = clustered(6000, 40, 1);
  const auto index = build(rows, {.lists = 37, .seed = 5});
  const engine::Compute plain{kernels::make_cpu_backend(1, kernels::Simd::portable), 1};
  const auto again = engine::build(plain, rows.view(), {.lists = 37, .seed = 5});
  EXPECT_EQ(index.centroids.values(), again.centroids.values());
  EXPECT_EQ(members_of(index), members_of(again));
  ASSERT_EQ(engine::span_of(index.recall.by_probes.own).size(), 4);
  ASSERT_EQ(engine::span_of(again.recall.by_probes.own).size(), 4);
  for (std::size_t i = 0; i < engine::span_of(index.recall.by_probes.own).size(); ++i) {
    EXPECT_EQ(engine::span_of(index.recall.by_probes.own)[i].means,
              engine::span_of(again.recall.by_probes.own)[i].means);
  }
  EXPECT_NE(members_of(index), members_of(build(rows, {.lists = 37, .seed = 6})));
}

TEST_P(Training, BlocksAndFloatInputChangeNothing) {
  const Bytes rows = clustered(40'000, 25, 2);
  const auto whole = build(rows, {.lists = 20});
  const auto in_blocks = build(as_floats(rows), {.lists = 20, .memory = {.gpu_bytes = 16 << 20}});
  EXPECT_EQ(members_of(in_blocks), members_of(whole));
  const Bytes queries = rows.slice(0, 50);
  EXPECT_TRUE(same(search(in_blocks, queries.view(), {.recall = 1}), oracle(rows, queries, 10)));
}

TEST_P(Training, EachRowIsInTheListThatItProbesFirst) {
  const Bytes rows = clustered(5000, 32, 3);
  const Neighbors found = search(build(rows, {.lists = 50}), rows.view(), {.k = 1, .probes = 1});
  std::vector<std::int64_t> own(rows.rows());
  std::iota(own.begin(), own.end(), 0);
  EXPECT_EQ(found.ids, own);
}

TEST_P(Training, ListsStayBalancedWhereDensityIsNot) {
  // A tight cluster holds most rows. Plain k-means leaves the scattered rest in near-empty lists.
  Bytes rows = uniform(2000, 32, 4);
  Bytes tight = clustered(18'000, 32, 5);
  for (std::uint8_t& value : tight.values) value /= 8;
  rows.add(tight.values);
  const auto sizes = build(rows, {.lists = 100}).stores.primary().sizes();
  EXPECT_LE(std::ranges::max(sizes), 3 * 200);
  EXPECT_GE(std::ranges::min(sizes), 200 / 4);
}

TEST_P(Training, AMassOfDuplicatesWastesNoLists) {
  Bytes rows = uniform(1, 16, 6).repeated(15'000);
  rows.add(clustered(5000, 16, 7).values);
  auto sizes = build(rows, {.lists = 50}).stores.primary().sizes();
  std::ranges::sort(sizes);
  ASSERT_EQ(sizes.size(), 50);
  EXPECT_GE(sizes.front(), 100 / 4);
  EXPECT_LE(sizes[48], 3 * 100);
}

TEST_P(Training, ACopyOfTheListsDoesNotSeeALaterAppend) {
  const Bytes rows = uniform(200, 16, 8);
  engine::Snapshot later = build(rows.slice(0, 0));
  later.stores.originals = engine::ListStore(later.stores.primary().placement(),
                                             later.stores.primary().layout(), std::vector{200});
  const kernels::Buffer memory = backend().memory().allocate(std::ssize(rows.values), "test rows");
  backend().memory().copy(memory.get(), rows.values.data(), std::ssize(rows.values));
  const auto append = [&](std::int64_t first, std::int64_t count) {
    later.stores.originals->append({memory.get() + first * 16, kernels::Element::u8, count, 16},
                                   std::vector<std::int32_t>(count), {.first = first});
  };
  append(0, 70);
  const engine::Snapshot earlier = later;
  append(70, 130);
  EXPECT_TRUE(same(search(earlier, rows.view(), {}), oracle(rows.slice(0, 70), rows, 10)));
  EXPECT_TRUE(same(search(later, rows.view(), {}), oracle(rows, rows, 10)));
}

}  // namespace
}  // namespace halfnn::testing
