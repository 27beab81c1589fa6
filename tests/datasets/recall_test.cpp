#include <gtest/gtest.h>

#include "datasets/truth.hpp"

namespace halfnn::datasets {
namespace {

double recall(const Truth& truth, const std::vector<std::int64_t>& ids,
              const std::vector<float>& distances) {
  Recall counted;
  counted.add(truth, ids, distances);
  return counted.value();
}

TEST(RecallCount, ATieWithTheLastTrueNeighbourIsFound) {
  EXPECT_EQ(recall({2, {4, 7}, {1, 2}}, {4, 9}, {1, 2}), 1);
  EXPECT_EQ(recall({2, {4, 7}, {1, 2}}, {4, 9}, {1, 2.001F}), 0.5);
  EXPECT_EQ(recall({2, {4, 7}, {}}, {4, 9}, {1, 2}), 0.5);
}

TEST(RecallCount, DistancesInOtherUnitsEarnNothing) {
  EXPECT_EQ(recall({2, {4, 7}, {100, 400}}, {8, 9}, {30, 40}), 0);
}

TEST(RecallCount, PaddingIsNeitherWantedNorFound) {
  EXPECT_EQ(recall({2, {4, -1, -1, -1}, {}}, {4, -1, -1, -1}, {1, 9, 9, 9}), 1);
  EXPECT_EQ(recall({2, {4, -1}, {}}, {-1, -1}, {9, 9}), 0);
}

}  // namespace
}  // namespace halfnn::datasets
