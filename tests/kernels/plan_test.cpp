// The GPU's planner, which is host arithmetic and so runs on any machine.
#include "cuda/plan/plan.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace halfnn::kernels::gpu {
namespace {

constexpr GpuProperties h100{90, 90, 132, 227 << 10};

Lists lists_of(const std::vector<int>& sizes, int dim, Encoding encoding) {
  return {
      .count = static_cast<int>(sizes.size()),
      .dim = dim,
      .rows = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}),
      .longest = std::ranges::max(sizes),
      .filled = static_cast<int>(std::ranges::count_if(sizes, [](int size) { return size > 0; })),
      .encoding = encoding};
}

TEST(Plan, OnlyCodeThatWasCompiledForHopperUsesItsInstructions) {
  const auto can = [](GpuProperties properties, const CudaTuning& overrides = {}) {
    const Capabilities found = describe_gpu(properties, overrides).can;
    return std::tuple(found.dependent_launch, found.warpgroup_products, found.whole_codebook);
  };
  EXPECT_EQ(can(h100), std::tuple(true, true, true));
  EXPECT_EQ(can(h100, {.own_instructions = false}), std::tuple(false, false, true));
  EXPECT_EQ(can({90, 80, 132, 227 << 10}), std::tuple(false, false, true));
  EXPECT_EQ(can({80, 80, 108, 163 << 10}), std::tuple(false, false, true));
  EXPECT_EQ(can({86, 86, 84, 99 << 10}), std::tuple(false, false, false));
  EXPECT_EQ(can({100, 90, 148, 227 << 10}), std::tuple(false, false, true));
  EXPECT_EQ(can({120, 120, 170, 99 << 10}), std::tuple(false, false, false));
}

TEST(Plan, WarpgroupsTakeWideRowsThatManyQueriesShare) {
  const auto scan = [](int dim, Encoding encoding, Element operand, std::int64_t queries,
                       const Gpu& gpu) {
    PassShape shape;
    const ScanKind kind = fit_pass(shape, lists_of(std::vector(100, 2000), dim, encoding),
                                   {nullptr, operand, queries, dim}, 10, gpu);
    return std::pair(kind, shape.queries_per_item);
  };
  const Gpu hopper = describe_gpu(h100, {});
  const Gpu ampere = describe_gpu({86, 86, 84, 99 << 10}, {});
  const Codebook book{.code_bytes = 32, .pairs = 64};
  using enum Element;
  EXPECT_EQ(scan(768, f16, f16, 10'000, hopper), std::pair(ScanKind::warpgroups, 128));
  EXPECT_EQ(scan(768, f16, f16, 1000, hopper), std::pair(ScanKind::halves, 64));
  EXPECT_EQ(scan(768, f32, f16, 1000, hopper), std::pair(ScanKind::halves, 48));
  // With 100 KiB for each multiprocessor, two blocks fit only if they take fewer queries.
  EXPECT_EQ(scan(768, f32, f16, 10'000, ampere), std::pair(ScanKind::halves, 32));
  EXPECT_EQ(scan(128, f16, f16, 10'000, ampere), std::pair(ScanKind::halves, 96));
  EXPECT_EQ(scan(128, u8, u8, 10'000, ampere), std::pair(ScanKind::bytes, 224));
  EXPECT_EQ(scan(128, u8, u8, 10'000, hopper), std::pair(ScanKind::bytes, 256));
  EXPECT_EQ(scan(128, u8, f16, 10'000, hopper), std::pair(ScanKind::halves, 256));
  EXPECT_EQ(scan(128, book, f16, 10'000, hopper), std::pair(ScanKind::product_codes, 128));
  EXPECT_EQ(scan(128, book, f16, 10'000, ampere), std::pair(ScanKind::product_codes, 64));
}

TEST(Plan, OnlyRowsThatEveryScanStreamsAreGatheredByReference) {
  const auto refers = [](int dim, Element element) {
    return gathers_references(lists_of({100}, dim, element));
  };
  EXPECT_FALSE(refers(128, Element::f32));
  EXPECT_TRUE(refers(129, Element::f16));
  EXPECT_FALSE(refers(256, Element::u8));
  EXPECT_TRUE(refers(257, Element::i8));
}

/// Counts the work items of a pass in which each list has this many queries.
std::int64_t items_of(const PassShape& shape, const std::vector<int>& sizes,
                      const std::vector<std::int64_t>& visitors) {
  std::int64_t items = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    items += ceil_div(shape.tiles_in(sizes[i]), shape.tiles_per_item) *
             ceil_div(visitors[i], shape.queries_per_item);
  }
  return items + std::min<std::int64_t>(items, shape.late_items) * (shape.late_parts - 1);
}

/// The kernels write past their scratch, or cannot count their work, if any of these fails.
TEST(Plan, LeavesRoomForEveryWorkItemAndResult) {
  std::mt19937_64 random(1);
  const auto up_to_bits = [&](int bits) {
    return static_cast<int>(1 + random() % (1U << random() % (bits + 1)));
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const Gpu gpu = describe_gpu(h100, {.shared_bytes = trial % 2 == 0 ? 0 : 99 << 10});
    SCOPED_TRACE(trial);
    std::vector<int> sizes(up_to_bits(8));
    for (int& size : sizes) size = random() % 8 == 0 ? 0 : up_to_bits(18);
    sizes.front() += 1;
    const int dim = up_to_bits(12);
    const std::array<Encoding, 4> encodings = {Element::u8, Element::f32, Quantizer{},
                                               Codebook{1, (dim + 1) / 2}};
    SearchTask task{.lists = lists_of(sizes, dim, encodings.at(random() % 4)), .k = up_to_bits(14)};
    if (const int probes = up_to_bits(8); probes < task.lists.count)
      task.source = NearestLists{{}, probes};
    const std::int64_t batch = up_to_bits(16);

    SearchPlan plan = plan_search(task, batch, gpu);
    ASSERT_TRUE(plan.near_probes >= 1 && plan.near_probes <= task.probes());
    ASSERT_TRUE(plan.groups >= task.k && plan.groups % 64 == 0);
    ASSERT_GE(plan.capacity, std::min<std::int64_t>(task.k, task.lists.longest));
    ASSERT_GE(plan.sort_capacity, 2 * (task.k + task.probes()));

    // The most items come either when every query probes the longest lists, or when they spread
    // out.
    std::ranges::sort(sizes, std::greater{});
    const Lists scanned = task.lists.as_scanned();
    const Rows operands{nullptr, operand_for(scanned.decoded_element(), random() % 2 == 0), batch,
                        dim};
    for (auto [shape, probes] :
         {std::pair(plan.bound, plan.near_probes), {plan.scan, task.probes()}}) {
      fit_pass(shape, scanned, operands, probes, gpu);
      ASSERT_TRUE(shape.tiles_per_item >= 1 && shape.tiles_per_item <= 0xffff);
      std::vector<std::int64_t> crowded(sizes.size());
      std::fill_n(crowded.begin(), probes, batch);
      std::vector<std::int64_t> spread(sizes.size(), batch * probes / task.lists.count);
      for (std::int64_t i = 0; i < batch * probes % task.lists.count; ++i) ++spread[i];
      ASSERT_LE(items_of(shape, sizes, crowded), shape.most_slices);
      ASSERT_LE(items_of(shape, sizes, spread), shape.most_slices);
    }
  }
}

}  // namespace
}  // namespace halfnn::kernels::gpu
