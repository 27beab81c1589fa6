#include "kernels/parallel.hpp"

#include <gtest/gtest.h>

#include <stdexcept>
#include <vector>

namespace halfnn::kernels {
namespace {

TEST(ParallelFor, VisitsEachNumberOnce) {
  for (const int count : {0, 1, 7, 1000}) {
    std::vector<int> visits(count);
    parallel_for(4, count, 7, [&](std::int64_t first, std::int64_t last) {
      EXPECT_LE(last - first, 7);
      for (std::int64_t i = first; i < last; ++i) ++visits[i];
    });
    EXPECT_EQ(visits, std::vector(count, 1));
  }
}

TEST(ParallelFor, PassesOnAnException) {
  const auto body = [](std::int64_t first, std::int64_t /*last*/) {
    if (first == 50) throw std::range_error("fifty");
  };
  EXPECT_THROW(parallel_for(4, 100, 1, body), std::range_error);
}

}  // namespace
}  // namespace halfnn::kernels
