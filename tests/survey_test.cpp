#include "landscape/survey.hpp"

#include "pathsum/solve.hpp"
#include "potential/formula.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using testing::HasSubstr;

Landscape landscape_of(const std::string& text) {
  const auto formula = std::make_shared<FormulaPotential>(text, Parameters{});
  const auto d = static_cast<Index>(formula->traits().dimensions);
  const Options options;
  Executor executor(options);
  return survey({formula, Vector::Ones(d), Vector::Constant(d, -HUGE_VAL), Vector::Constant(d, HUGE_VAL)},
                HUGE_VAL, executor);
}

TEST(Survey, FindsAnOscillatorsCentreAndZeroPointEnergy) {
  const Landscape landscape = landscape_of("2*(x - 3)^2 + 0.5*(y + 1)^2 + 7");
  ASSERT_EQ(landscape.wells.size(), 1U);
  EXPECT_LT((landscape.wells[0].at - Vector{{3.0, -1.0}}).norm(), 1e-3);
  EXPECT_NEAR(landscape.wells[0].level(), 8.5, 0.15);
  EXPECT_TRUE(landscape.drains.empty());
}

TEST(Survey, ListsEveryWellFromTheLowestUp) {
  const Landscape landscape = landscape_of("(x^2 - 4)^2 + (y^2 - 4)^2 + x + 0.5*y");
  ASSERT_EQ(landscape.wells.size(), 4U);
  EXPECT_LT(landscape.wells[0].at.maxCoeff(), -2.0);
  EXPECT_TRUE(std::ranges::is_sorted(landscape.wells, {}, &Well::level));
  EXPECT_EQ(landscape.relevant_wells(0.1).size(), 4U);
  EXPECT_EQ(landscape.relevant_wells(100.0).size(), 1U);
}

TEST(Survey, FindsWellsAtAnyScale) {
  for (const double distance : {1e-2, 1e3}) {
    const Landscape landscape = landscape_of("1e5*((x/" + std::to_string(distance) + ")^2 - 1)^2");
    std::vector<double> places(landscape.wells.size());
    std::ranges::transform(landscape.wells, places.begin(),
                           [&](const Well& well) { return std::round(100.0 * well.at[0] / distance); });
    EXPECT_THAT(places, testing::IsSupersetOf({-100.0, 100.0})) << distance;
  }
}

TEST(Survey, TellsAPlateauFromABottomlessSlope) {
  const Landscape morse = landscape_of("10*(1 - exp(-x))^2");
  ASSERT_FALSE(morse.drains.empty());
  EXPECT_NEAR(morse.drains[0].threshold, 10.0, 0.01);
  const Landscape cubic = landscape_of("x^2 - 0.1*x^3");
  ASSERT_FALSE(cubic.drains.empty());
  EXPECT_EQ(cubic.drains[0].threshold, -HUGE_VAL);
}

TEST(Survey, APartitionFunctionThatDoesNotExistIsRefusedWithTheCause) {
  const std::pair<const char*, const char*> cases[]{
      {"-x^2", "unbounded below"},       {"x^3", "unbounded below"},     {"0", "does not confine"},
      {"(x - y)^2", "does not confine"}, {"x^2 + sqrt(x)", "undefined"}, {"x^2 - 1/x^2", "singular"}};
  for (const auto& entry : cases)
    EXPECT_THAT(support::refusal([&] { thermo({entry.first}, {1.0}); }), HasSubstr(entry.second))
        << entry.first;
}

}  // namespace
}  // namespace pathsum
