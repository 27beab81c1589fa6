// The arithmetic on which audits rest.
#include <gtest/gtest.h>

#include "audit/estimate.hpp"
#include "audit/profile.hpp"
#include "base/input.hpp"
#include "support/vectors.hpp"

namespace halfnn::testing {
namespace {

using engine::Verdict;

TEST(Tally, GivesTheMeanAndAnErrorThatAllowsForUnseenMisses) {
  engine::Tally tally;
  for (const int found : {10, 10, 8, 6}) tally.add(found, 10);
  EXPECT_DOUBLE_EQ(tally.estimate().mean, 0.85);
  EXPECT_NEAR(tally.estimate().error, std::sqrt(0.11 + 0.5) / 4, 1e-12);
}

TEST(Tally, TakesTheWorseOfTheMeansOverHitsAndOverQueries) {
  for (const auto& [few, many, worse] : {std::tuple(1, 49, 0.5), std::tuple(0, 99, 0.5)}) {
    engine::Tally tally;
    tally.add(few, 1);
    tally.add(many, 99);
    tally.add(0, 0);
    EXPECT_DOUBLE_EQ(tally.estimate().mean, worse);
    EXPECT_EQ(tally.estimate().queries, 3);
  }
}

TEST(Estimate, NeedsEvidenceForEitherVerdictUntilTheSampleIsComplete) {
  EXPECT_EQ(engine::Estimate({0.955, 0.005}).judged_by(0.95, false), Verdict::reached);
  EXPECT_EQ(engine::Estimate({0.90, 0.005}).judged_by(0.95, false), Verdict::missed);
  EXPECT_EQ(engine::Estimate({0.938, 0.005}).judged_by(0.95, false), Verdict::unclear);
  EXPECT_EQ(engine::Estimate({0.938, 0.005}).judged_by(0.95, true), Verdict::missed);
  EXPECT_EQ(engine::Estimate({0.944, 0.005}).judged_by(0.95, true), Verdict::reached);
}

/// The features of queries whose columns are much alike, and whose one hit is this far.
engine::Features features_of(std::int64_t count, std::uint64_t seed, float shift = 0,
                             std::int64_t far_ones = 0) {
  Floats queries = normal(count, 24, seed, 0.3);
  const Floats shared = normal(count, 1, seed + 1000);
  for (std::size_t i = 0; i < queries.values.size(); ++i) {
    queries.values[i] += shared.values[i / 24] + (i % 2 == 0 ? shift : -shift);
  }
  Floats distances = normal(count, 1, seed + 2000, 1, 10);
  std::fill_n(distances.values.begin(), far_ones, 20);
  return engine::FeatureReader(engine::checked(queries.view(), "query"), 1, count, 0)
      .finish({distances.values.data()});
}

bool notices(const engine::Profile& profile, const engine::Features& sample) {
  engine::Profile::Counts counts = profile.count_columns(sample);
  profile.count_marks(sample, counts);
  return profile.differs(counts);
}

TEST(Profile, SeldomTakesChanceForAChangeEvenWithCorrelatedColumns) {
  int alarms = 0;
  for (std::uint64_t seed = 0; seed < 900; seed += 30) {
    const engine::Profile profile(features_of(256, seed));
    for (std::uint64_t other = 1; other < 30; ++other) {
      alarms += static_cast<int>(notices(profile, features_of(128, seed + other)));
    }
  }
  EXPECT_LE(alarms, 1);
}

TEST(Profile, NoticesAShiftOfTheColumnsOrATenthOfFarQueries) {
  const engine::Profile profile(features_of(512, 1));
  EXPECT_TRUE(notices(profile, features_of(128, 2, 0.8F)));
  EXPECT_TRUE(notices(profile, features_of(128, 2, 0, 13)));
}

TEST(Profile, NoticesQueriesThatAreOnlyShorter) {
  engine::Features shorter = features_of(128, 2);
  for (engine::Features::Columns& columns : shorter.columns) {
    for (float& value : columns) value /= 2;
  }
  EXPECT_TRUE(notices(engine::Profile(features_of(512, 1)), shorter));
}

TEST(Profile, OfOneRepeatedQueryNoticesAnyOther) {
  const auto repeated = [](std::uint64_t seed) {
    const engine::Features one = features_of(1, seed);
    return engine::Features{std::pmr::vector<engine::Features::Columns>(256, one.columns.front()),
                            std::pmr::vector<engine::Features::Marks>(256, one.marks.front())};
  };
  const engine::Profile profile(repeated(1));
  EXPECT_FALSE(notices(profile, repeated(1)));
  EXPECT_TRUE(notices(profile, repeated(2)));
}

}  // namespace
}  // namespace halfnn::testing
