// A search of a few queries on the CPU allocates nothing and starts no thread. This is a program of
// its own, because it replaces `operator new`.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <halfnn/halfnn.hpp>

#include "support/vectors.hpp"

namespace {
std::atomic<std::int64_t> allocations = 0;
}

void* operator new(std::size_t bytes) {
  ++allocations;
  void* block = std::malloc(bytes + 1);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

namespace halfnn::testing {
namespace {

constexpr std::int64_t dim = 96;

/// Makes one call of each size from 1 to 16.
void search_small_batches(const Index& index, const Floats& queries, const SearchOptions& options) {
  std::array<std::int64_t, 160> ids{};
  std::array<float, 160> distances{};
  for (std::int64_t count = 1; count <= 16; ++count) {
    const View some{queries.row(count * count).data(), Element::f32, count, dim};
    index.search(some, ids, distances, options);
  }
}

TEST(SmallCalls, AllocateNothing) {
  const Floats rows = as_floats(uniform(2000, dim, 1));
  for (BuildOptions options :
       {BuildOptions{},
        BuildOptions{.metric = Metric::cosine, .storage = Element::f32, .lists = 16},
        BuildOptions{.lists = 16, .code_bytes = 12}, BuildOptions{.quantize = Element::i8},
        BuildOptions{.lists = 16, .code_bits = 1}}) {
    options.device = Device::cpu();
    options.threads = 1;
    Index index = Index::build(rows.view(), options);
    index.remove(std::array<std::int64_t, 2>{5, 700});
    const Filter half = index.prepare(Filter::of_mask(uniform(2000, 1, 2, 2).values));
    for (const SearchOptions& asked : {SearchOptions{.recall = 0.5}, SearchOptions{.probes = 3},
                                       SearchOptions{.probes = 3, .filter = half}}) {
      // The first audit allocates. After it, the watch on the queries must not.
      index.search(rows.slice(0, 1000).view(), asked);
      search_small_batches(index, rows, asked);
      const std::int64_t before = allocations;
      search_small_batches(index, rows, asked);
      EXPECT_EQ(allocations - before, 0) << index.info().code_bytes << " code bytes";
    }
  }
}

// A forked child starts with one thread, whatever the build has started.
TEST(SmallCalls, StartNoThread) {
  const Floats rows = normal(4000, dim, 1);
  const Index index =
      Index::build(rows.view(), {.lists = 32, .device = Device::cpu(), .threads = 4});
  const auto exit_with_threads = [] {
    const std::filesystem::directory_iterator threads("/proc/self/task");
    std::_Exit(static_cast<int>(std::ranges::distance(threads)));
  };
  EXPECT_EXIT((search_small_batches(index, rows, {.probes = 4}), exit_with_threads()),
              ::testing::ExitedWithCode(1), "");
  EXPECT_EXIT((index.search(rows.view(), {.probes = 4}), exit_with_threads()),
              ::testing::ExitedWithCode(4), "");
}

}  // namespace
}  // namespace halfnn::testing
