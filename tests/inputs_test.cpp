#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numbers>

#include "pathsum/pathsum.hpp"
#include "process.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using support::covers;
using support::is_ok;
using support::refusal;
using testing::HasSubstr;

constexpr double pi = std::numbers::pi;

Options sampling(double tolerance) { return {.method = Method::generator, .tolerance = tolerance}; }

Problem tabulated(double low, double high, int points) {
  Curve curve;
  for (int p = 0; p < points; ++p) {
    const double x = low + (high - low) * p / (points - 1);
    curve.x.push_back(x);
    curve.value.push_back(10.0 * std::pow(1.0 - std::exp(-x), 2));
  }
  return {.table = curve};
}

/// Of V = depth (1 - exp(-x))^2 at unit mass.
double morse_level(double depth, int n) {
  return std::sqrt(2.0 * depth) * (n + 0.5) - 0.5 * std::pow(n + 0.5, 2);
}

TEST(Units, AtomicUnitsMakeHbarOne) {
  EXPECT_TRUE(covers(ground({.potential = "x^2/2", .units = "hartree,bohr,me"})[0].energy, 0.5, 1e-9));
}

TEST(Units, AnElectronInANanometreBoxHasItsTextbookEnergy) {
  const Problem box{.potential = "0*x", .domain = {{0.0, 1.0}}, .units = "meV,nm,me"};
  EXPECT_TRUE(covers(ground(box)[0].energy, 376.030162, 1e-5));
}

TEST(Units, TemperatureIsInKelvin) {
  EXPECT_NEAR(beta_of({.units = "cm-1"}, 1.0), 1.438776877, 1e-8);
  EXPECT_NEAR(beta_of({.units = "kJ/mol"}, 1000.0), 1.0 / 8.314462618, 1e-9);
  EXPECT_NEAR(beta_of({.units = "KCAL/MOL"}, 1000.0), 4.184 / 8.314462618, 1e-9);
}

TEST(Units, AnUnknownUnitOrASecondHbarIsRefused) {
  EXPECT_THAT(refusal([] { ground({.potential = "x^2", .units = "MeV"}); }),
              HasSubstr("not a unit of energy"));
  EXPECT_THAT(refusal([] { ground({.potential = "x^2", .units = "eV,nm"}); }),
              HasSubstr("ENERGY,LENGTH,MASS"));
  EXPECT_THAT(refusal([] { ground({.potential = "x^2", .hbar = 2.0, .units = "eV"}); }),
              HasSubstr("fix hbar"));
}

TEST(Walls, SampledPathsInABoxHaveNoBiasFromTheReference) {
  const Problem box{.potential = "0*x", .domain = {{0.0, 1.0}}};
  EXPECT_TRUE(covers(thermo(box, {1.0}, sampling(0.005))[0].log_z, -pi * pi / 2.0, 1e-6));
}

TEST(Walls, HalfAnOscillatorKeepsItsOddLevels) {
  const Problem half{.potential = "x^2/2", .domain = {{0.0, HUGE_VAL}}};
  const double exact = -4.5 - std::log1p(-std::exp(-6.0));
  EXPECT_TRUE(covers(thermo(half, {3.0}, {.tolerance = 1e-6})[0].log_z, exact));
  EXPECT_TRUE(covers(thermo(half, {3.0}, sampling(0.004))[0].log_z, exact));
}

TEST(Walls, AKernelNextToAWallLosesItsImage) {
  const Problem half{.potential = "0*x", .domain = {{0.0, HUGE_VAL}}};
  const double exact = std::log((std::exp(-0.08) - std::exp(-0.5)) / std::sqrt(2.0 * pi));
  EXPECT_TRUE(covers(kernel(half, {{{0.3}, {0.7}, 1.0}}, sampling(0.004))[0].log_kernel, exact));
  EXPECT_THAT(refusal([&] { kernel(half, {{{-1.0}, {1.0}, 1.0}}); }), HasSubstr("inside the domain"));
}

TEST(OpenWells, OnlyTheBoundLevelsOfAMorseWellAreReported) {
  const Result result = ground({.potential = "1.5*(1 - exp(-x))^2"}, {.tolerance = 1e-7, .levels = 4})[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.energy, morse_level(1.5, 0)));
  EXPECT_LE(result.levels.size(), 2U);
}

TEST(OpenWells, AHaloStateIsFollowedFarOut) {
  EXPECT_TRUE(covers(ground({.potential = "-0.055/cosh(x)^2"}, {.tolerance = 1e-7})[0].energy, -0.005));
}

TEST(OpenWells, ABondIsMetastableWhenColdAndRefusedWhenHot) {
  const Problem bond{.potential = "10*(1 - exp(-x))^2"};
  const Result cold = thermo(bond, {4.0})[0];
  EXPECT_EQ(cold.status, Status::metastable);
  EXPECT_TRUE(covers(cold.log_z, -4.0 * morse_level(10.0, 0), 1e-5));
  EXPECT_THAT(refusal([&] { thermo(bond, {0.5}); }), HasSubstr("does not confine"));
}

TEST(OpenWells, ACubicWellIsMetastableOnlyIfItsBarrierHolds) {
  for (const Method method : {Method::grid, Method::generator}) {
    const Result result = ground({.potential = "x^2/2 - 0.02*x^3"}, {.method = method, .tolerance = 1e-3})[0];
    EXPECT_EQ(result.status, Status::metastable);
    EXPECT_TRUE(covers(result.energy, 0.5 - 11.0 / 8.0 * 0.02 * 0.02, 1e-5));
  }
  EXPECT_THAT(refusal([] { ground({.potential = "x^2/2 - 0.2*x^3"}); }), HasSubstr("unbounded"));
}

TEST(OpenWells, EverDeeperWellsFarOutAreNotTheMolecules) {
  const Problem rippled{
      .potential = "sum(k, 1, 4, (10 + k)*(1 - exp(-0.22*x[k]))^2 + 0.2*sin(x[k])*x[mod(k, 4) + 1])"};
  const Result result = ground(rippled, {.tolerance = 0.02})[0];
  EXPECT_EQ(result.status, Status::metastable);
  EXPECT_NEAR(result.energy->value, 2.14, 0.1);  // half the sum of the harmonic frequencies
}

TEST(Poles, RadialHydrogenIsSolvedAndTheBarePoleDeclined) {
  const Problem radial{.potential = "-1/x", .domain = {{0.0, HUGE_VAL}}};
  EXPECT_TRUE(covers(ground(radial, {.tolerance = 1e-3})[0].energy, -0.5));
  EXPECT_THAT(refusal([] { ground({.potential = "-1/sqrt(x^2 + y^2)"}); }), HasSubstr("singular"));
}

TEST(Poles, ACentrifugalBarrierGoesToTheGrid) {
  const Problem barrier{.potential = "x^2/2 + 1/x^2"};
  EXPECT_TRUE(covers(ground(barrier, {.tolerance = 1e-5})[0].energy, 2.5));
  EXPECT_THAT(refusal([&] { ground(barrier, sampling(0.01)); }), HasSubstr("singular"));
}

TEST(Curves, TheErrorBarCoversTheInterpolation) {
  for (const int points : {41, 81, 321}) {
    const Result result = ground(tabulated(-2.0, 8.0, points), {.tolerance = 0.01})[0];
    EXPECT_TRUE(is_ok(result));
    EXPECT_TRUE(covers(result.energy, morse_level(10.0, 0)));
  }
}

TEST(Curves, ACoarseOrShortTableIsUnreliable) {
  const auto complaint = [](const Problem& problem) {
    return testing::PrintToString(ground(problem, {.tolerance = 1e-4})[0].warnings);
  };
  EXPECT_THAT(complaint(tabulated(-2.0, 8.0, 12)), HasSubstr("too coarse"));
  EXPECT_THAT(complaint(tabulated(-0.4, 0.8, 100)), HasSubstr("too short"));
}

TEST(Curves, TwoValuesAtOnePositionAreRefused) {
  Problem problem = tabulated(-2.0, 8.0, 41);
  problem.table->x[1] = problem.table->x[0];
  EXPECT_THAT(refusal([&] { ground(problem); }), HasSubstr("two values"));
}

TEST(Curves, AHeaderThatPutsTheEnergyFirstIsFollowed) {
  support::ScratchFolder folder;
  std::string text = "V,r\n";
  for (int r = -7; r <= 7; ++r) text += std::to_string(0.5 * r * r) + "," + std::to_string(r) + "\n";
  EXPECT_THAT(support::run_command({"ground", "--table", folder.write("v.csv", text)}).out,
              testing::ContainsRegex("energy +0.(5000|4999)"));
}

TEST(ProblemFile, TheCommandLineOverridesItAndPathsAreItsOwn) {
  support::ScratchFolder folder;
  folder.write("v.txt", "k*x^2/2");
  const std::string file = folder.write(
      "p.toml", "potential_file = 'v.txt'\nmass = [4]\nbeta = 1\ndomain = [-inf, inf]\n[set]\nk = 1\n");
  const auto energy = [](const support::Outcome& outcome) {
    return nlohmann::json::parse(outcome.out)["results"][0]["energy"]["value"].get<double>();
  };
  EXPECT_NEAR(energy(support::run_command({"ground", "--problem", file, "--json"})), 0.25, 1e-9);
  EXPECT_NEAR(energy(support::run_command({"ground", "--problem", file, "--set", "k=16", "--json"})), 1.0,
              1e-9);
}

TEST(ProblemFile, AMisspeltKeyGetsASuggestion) {
  support::ScratchFolder folder;
  const support::Outcome outcome =
      support::run_command({"ground", "--problem", folder.write("p.toml", "potental = 'x^2'")});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("did you mean 'potential'"));
}

}  // namespace
}  // namespace pathsum
