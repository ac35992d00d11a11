#include "stats/tally.hpp"

#include "support.hpp"

namespace pathsum {
namespace {

/// A tile of one path.
WeightedSums lone_path(double log_weight, double observed, Complex phase = 1.0) {
  return {log_weight, 1.0, ComplexVector{{phase, phase * observed}}, 1.0, 1.0, 1.0};
}

Jackknifed means_of(const std::vector<const Tally*>& strata) {
  return jackknife(strata, 2, [](const ComplexVector& means) { return means; });
}

TEST(Jackknife, GivesTheStandardErrorOfAPlainMean) {
  Tally tally;
  for (const double value : {1.0, 2.0, 4.0, 9.0}) tally.add(lone_path(0.0, value));
  const Jackknifed result = means_of({&tally});
  EXPECT_NEAR(result.values[1].real(), 4.0, 1e-14);
  EXPECT_NEAR(result.error(1), std::sqrt(38.0 / 12.0), 1e-14);
  EXPECT_NEAR(result.error(0), 0.0, 1e-14);
}

TEST(Jackknife, WeightsBeyondADoubleAndForbiddenPathsAreSummed) {
  Tally tally;
  tally.add(lone_path(-HUGE_VAL, 100.0));
  tally.add(lone_path(5000.0, 1.0));
  tally.add(lone_path(5000.0 + std::log(2.0), 4.0));
  const Jackknifed result = means_of({&tally});
  EXPECT_NEAR(result.values[0].real(), 5000.0, 1e-11);
  EXPECT_NEAR(result.values[1].real(), 3.0, 1e-11);
}

TEST(Jackknife, StrataAddTheirMeansWhateverTheirCounts) {
  Tally few;
  Tally many;
  for (int n = 0; n < 2; ++n) few.add(lone_path(std::log(3.0), 1.0));
  for (int n = 0; n < 10; ++n) many.add(lone_path(0.0, n % 2 == 0 ? 4.0 : 6.0));
  const Jackknifed result = means_of({&few, &many});
  EXPECT_NEAR(result.values[0].real(), std::log(4.0), 1e-14);
  EXPECT_NEAR(result.values[1].real(), 2.0, 1e-14);
  EXPECT_NEAR(result.variances(1, 0), 0.0, 1e-20);
  EXPECT_NEAR(result.error(1), 1.0 / 12.0, 1e-14);
}

TEST(Jackknife, APhaseAtTheBranchCutHasASmallError) {
  Tally tally;
  for (int n = 0; n < 10; ++n) tally.add(lone_path(0.0, 1.0, {-1.0, n % 2 == 0 ? 0.03 : -0.03}));
  EXPECT_NEAR(means_of({&tally}).error(0), 0.01, 1e-4);
}

TEST(Tally, KeepsAFixedNumberOfBinsAndStillTheRightError) {
  Tally tally;
  for (const float z : normals({11}, 10'000)) tally.add(lone_path(0.0, z));
  EXPECT_EQ(tally.bins().size(), Tally::max_bins);
  EXPECT_NEAR(means_of({&tally}).error(1), 0.01, 0.002);
}

}  // namespace
}  // namespace pathsum
