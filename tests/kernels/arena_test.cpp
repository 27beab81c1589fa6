// The threads' arenas.
#include "kernels/host/arena.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>

#include "support/sanitizers.hpp"

namespace halfnn::testing {
namespace {

using kernels::ArenaVector;

TEST(Arena, BlocksKeepTheirValuesInWhateverOrderTheyComeAndGo) {
  std::mt19937 random(1);
  std::vector<ArenaVector<char>> blocks(12);
  for (int step = 0; step < 3000; ++step) {
    const std::size_t i = random() % blocks.size();
    const auto mark = static_cast<char>(i);
    ASSERT_EQ(std::string_view(blocks[i].data(), blocks[i].size()),
              std::string(blocks[i].size(), mark));
    // Some blocks are empty, and some are larger than the whole arena.
    const std::size_t size = step % 100 == 0 ? 3 << 20 : random() % 3 * (random() % 5000);
    blocks[i] = ArenaVector<char>();
    blocks[i].assign(size, mark);
    if (step % 500 == 499) std::ranges::generate(blocks, [] { return ArenaVector<char>(); });
  }
}

TEST(Arena, MemoryIsUsedAgain) {
  if (under_sanitizer()) GTEST_SKIP() << "a sanitizer's blocks come from the heap";
  const auto next_block = [] {
    void* const block = kernels::take_from_arena(9);
    kernels::return_to_arena(block, 9);
    return reinterpret_cast<std::uintptr_t>(block);
  };
  const std::uintptr_t first = next_block();
  {
    ArenaVector<int> early(100);
    const ArenaVector<int> late(100);
    early = ArenaVector<int>();
    EXPECT_EQ(next_block(), next_block());
    EXPECT_NE(next_block(), first);
  }
  EXPECT_EQ(next_block(), first);
}

TEST(Arena, AThreadCanTakeBlocksWhileItEnds) {
  static std::ptrdiff_t counted = 0;
  struct LastWords {
    ~LastWords() { counted = std::ranges::count(ArenaVector<int>(1000, 7), 7); }
  };
  std::thread([] {
    thread_local const LastWords last;
    const ArenaVector<int> opening(1);
  }).join();
  EXPECT_EQ(counted, 1000);
}

}  // namespace
}  // namespace halfnn::testing
