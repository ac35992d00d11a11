#include "pathsum/solve.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using support::covers;
using support::is_ok;
using support::oscillator_log_kernel;
using support::oscillator_log_z;

constexpr const char* double_well = "0.05*x^4 - x^2";

Options sampled(double tolerance = 0.003, std::uint64_t seed = 0) {
  return {.method = Method::generator, .tolerance = tolerance, .seed = seed};
}

void expect_grids_kernel(const Problem& problem, const KernelPoint& point,
                         const Options& options = sampled()) {
  const Estimate truth = kernel(problem, {point}, {.method = Method::grid})[0].log_kernel.value();
  const Result result = kernel(problem, {point}, options)[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_kernel, truth.number(), 4.0 * truth.error()));
}

void expect_grids_log_z(const Problem& problem, double beta, const Options& options = sampled()) {
  const Estimate truth = thermo(problem, {beta}, {.method = Method::grid})[0].log_z.value();
  const Result result = thermo(problem, {beta}, options)[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_z, truth.number(), 4.0 * truth.error()));
}

TEST(Generator, GivesMehlersKernelWithAMassPerCoordinate) {
  const Result result = kernel({.potential = "0.5*x^2 + 8*y^2", .mass = {1.0, 4.0}},
                               {{{-1.0, 0.0}, {2.0, 0.5}, 1.5}}, sampled())[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_kernel,
                     oscillator_log_kernel(-1.0, 2.0, 1.5) + oscillator_log_kernel(0.0, 0.5, 1.5, 2.0, 4.0),
                     1e-6));
}

TEST(Generator, CountsThePlateauBesideAWell) {
  // The plateaus hold 1% and 7% of Z, far beyond the wells' own widths.
  expect_grids_log_z({.potential = "-7*exp(-x^2) + 0.01*x^2"}, 1.2, sampled(0.0015));
  expect_grids_log_z({.potential = "40*(x^-12 - x^-6)", .mass = {30.0}, .domain = {{0.5, 8.0}}}, 0.7);
}

TEST(Generator, StaysInABoxWhoseMinimaLieInItsCorners) {
  const Result result = thermo({.potential = "sum(k, 1, 4, 0.3*x[2*k]*x[2*k - 1])", .domain = {{-1.0, 1.0}}},
                               {0.5}, sampled(0.01))[0];
  const Result pair =
      thermo({.potential = "0.3*x*y", .domain = {{-1.0, 1.0}}}, {0.5}, {.method = Method::grid})[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_z, 4.0 * pair.log_z->value, 1e-4));
}

TEST(Generator, CountsPlateausInManyCoordinatesAtOnce) {
  const Result result =
      thermo({.potential = "sum(k, 1, 10, -7*exp(-x[k]^2) + 0.01*x[k]^2)"}, {1.2}, sampled(0.01))[0];
  const Result one = thermo({.potential = "-7*exp(-x^2) + 0.01*x^2"}, {1.2}, {.method = Method::grid})[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_z, 10.0 * one.log_z->value));
}

TEST(Generator, GivesUpAVeryLongPathWhenInterrupted) {
  Options options = sampled();
  options.interrupted = [] { return true; };
  const Result result = thermo({.potential = "x^2"}, {1e4}, options)[0];
  EXPECT_EQ(result.status, Status::unreliable);
  EXPECT_FALSE(result.log_z);
  EXPECT_THAT(result.warnings, testing::ElementsAre(testing::HasSubstr("interrupted")));
}

TEST(Generator, ReachesFourDigitsOnAQuarticRingWithFewPaths) {
  // Path-integral Monte Carlo, extrapolated in the slice count, gives this to 3e-5.
  const Result result =
      thermo({.potential = "sum(k, 1, 16, 0.5*x[k]^2 + 0.5*x[k]^4 + 0.5*(x[mod(k, 16) + 1] - x[k])^2)"},
             {4.0}, sampled(2e-4))[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_z, -60.84805, 1e-4));
  EXPECT_GT(result.effective_fraction, 0.997);
  EXPECT_LE(result.slices, 56);
}

TEST(Generator, GivesTheFreeParticlesKernel) {
  const Result result =
      kernel({.potential = "0", .mass = {3.0}, .hbar = 0.5}, {{{0.0}, {1.0}, 2.0}}, sampled())[0];
  EXPECT_TRUE(covers(result.log_kernel, 0.5 * std::log(1.5 / std::numbers::pi) - 1.5, 1e-6));
}

TEST(Generator, SolvesAHarmonicRingThatNoGridCan) {
  std::complex<double> exact;
  for (int k = 0; k < 16; ++k)
    exact += oscillator_log_z(2.0, std::sqrt(3.0 - 2.0 * std::cos(k * std::numbers::pi / 8)));
  const Result result = thermo({"sum(k, 1, 16, 0.5*x[k]^2 + 0.5*(x[mod(k, 16) + 1] - x[k])^2)"}, {2.0})[0];
  EXPECT_EQ(result.method, Method::generator);
  EXPECT_TRUE(covers(result.log_z, exact, 1e-5));
}

TEST(Generator, EightQuarticOscillatorsGiveEightTimesOnesLogZ) {
  const Result one = thermo({"x^4"}, {2.0}, {.method = Method::grid})[0];
  const Result eight = thermo({"sum(k, 1, 8, x[k]^4)"}, {2.0}, sampled(0.01))[0];
  EXPECT_TRUE(is_ok(eight));
  EXPECT_TRUE(covers(eight.log_z, 8.0 * one.log_z->value));
  EXPECT_LT(eight.variational_bound->value, eight.log_z->value);
}

TEST(Generator, AgreesWithTheGridOnAllOfThermodynamics) {
  Options options = sampled(0.002);
  options.observables = {"x^2"};
  const Result paths = thermo({"x^4 + 0.5*x"}, {1.5}, options)[0];
  options.method = Method::grid;
  const Result grid = thermo({"x^4 + 0.5*x"}, {1.5}, options)[0];
  for (const auto field : {&Result::log_z, &Result::free_energy, &Result::energy, &Result::kinetic_energy,
                           &Result::entropy, &Result::heat_capacity}) {
    EXPECT_TRUE(covers(paths.*field, (grid.*field)->value));
  }
  EXPECT_TRUE(covers(paths.observables.at(0).mean, grid.observables.at(0).mean.value));
  const Density& density = paths.density.at(0);
  double total = 0.0;
  for (const double value : density.value) total += value * (density.x[1] - density.x[0]);
  EXPECT_NEAR(total, 1.0, 0.01);
}

TEST(Generator, FindsTheQuarticGroundState) {
  const Result result = ground({"x^4"}, sampled())[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.energy, 0.667986259));
}

TEST(Generator, CountsBothWellsOfADoubleWell) { expect_grids_log_z({double_well}, 3.0); }

TEST(Generator, CountsAFarWellWithItsOffset) {
  const Result result = thermo({"min(0.5*x^2, 2*(x - 40)^2 - 0.3)"}, {2.0}, sampled())[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_z,
                     std::log(std::exp(oscillator_log_z(2.0)) + std::exp(0.6 + oscillator_log_z(2.0, 2.0))),
                     1e-6));
}

TEST(Generator, AgreesWithTheGridInTwoCoupledCoordinates) {
  expect_grids_log_z({.potential = "x^4 + y^4 - x^2 + x*y", .mass = {1.0, 3.0}}, 2.0);
}

TEST(Generator, CarriesThePhaseOfAComplexPotential) {
  const Problem problem{"0.5*x^2 + 0.1*x^4 + i*(0.3*x^2 + 0.2*x)"};
  expect_grids_kernel(problem, {{-0.5}, {1.0}, 2.0});
  expect_grids_log_z(problem, 2.0);
}

TEST(Generator, TunnelsAcrossADoubleWell) { expect_grids_kernel({double_well}, {{-3.0}, {3.0}, 3.0}); }

TEST(Generator, CountsEveryMomentOfTunnellingInALongTime) {
  expect_grids_kernel({double_well}, {{-3.0}, {3.0}, 20.0}, sampled(0.01));
}

TEST(Generator, CrossesTheBarriersOfAPeriodicPotential) {
  expect_grids_kernel({"cos(2*x)"}, {{0.0}, {6.0}, 5.0}, {.method = Method::generator});
}

TEST(Generator, AKinksErrorBarHolds) { expect_grids_log_z({"abs(x)"}, 2.0, {.method = Method::generator}); }

TEST(Generator, TheBareBridgeIsUnbiasedToo) {
  Options options = sampled();
  options.network = NetworkKind::gaussian;
  expect_grids_kernel({"x^4"}, {{0.0}, {1.0}, 1.0}, options);
}

TEST(Generator, TooFewSlicesShowInTheErrorBar) {
  Options options = sampled(0.02);
  options.slices = 4;
  const Result result = thermo({"x^4"}, {6.0}, options)[0];
  EXPECT_EQ(result.status, Status::unreliable);
  EXPECT_TRUE(covers(result.log_z, thermo({"x^4"}, {6.0}, {.method = Method::grid})[0].log_z->value));
}

TEST(Generator, TheDigitsDependOnTheSeedAndNotOnTheThreads) {
  const auto digits = [](std::uint64_t seed, int threads) {
    Options options = sampled(0.003, seed);
    options.threads = threads;
    const Result closed = thermo({"x^4 - 2*x^2 + y^4 + x*y"}, {2.0}, options)[0];
    const Result open = kernel({double_well}, {{{-3.0}, {3.0}, 3.0}}, options)[0];
    return std::vector{closed.log_z->value, closed.log_z->error(), closed.energy->value,
                       open.log_kernel->value};
  };
  const std::vector<double> alone = digits(5, 1);
  EXPECT_EQ(alone, digits(5, 2));
  EXPECT_NE(alone, digits(6, 2));
}

TEST(Generator, AnInterruptedRunGivesItsEstimateSoFarAsUnreliable) {
  Options options = sampled(1e-7);
  int polls = 0;
  options.interrupted = [&] { return ++polls > 5; };
  const Result result = thermo({"x^4"}, {1.0}, options)[0];
  EXPECT_EQ(result.status, Status::unreliable);
  EXPECT_THAT(result.warnings, testing::Contains(testing::HasSubstr("nterrupted")));
  EXPECT_TRUE(covers(result.log_z, thermo({"x^4"}, {1.0}, {.method = Method::grid})[0].log_z->value));
}

TEST(Generator, ARunOutOfTimeGivesItsEstimateSoFarAsUnreliable) {
  Options options = sampled(1e-7);
  options.max_seconds = 0.05;
  const Result result = kernel({"x^4"}, {{{0.0}, {1.0}, 1.0}}, options)[0];
  EXPECT_EQ(result.status, Status::unreliable);
  EXPECT_THAT(result.warnings, testing::Contains(testing::HasSubstr("seconds")));
  EXPECT_TRUE(result.log_kernel);
}

TEST(Generator, ProgressStaysBetweenZeroAndOne) {
  Options options = sampled(0.001);
  std::vector<double> fractions;
  options.on_progress = [&](const Progress& progress) { fractions.push_back(progress.fraction); };
  thermo({"x^4"}, {2.0}, options);
  EXPECT_FALSE(fractions.empty());
  EXPECT_THAT(fractions, testing::Each(testing::AllOf(testing::Ge(0.0), testing::Le(1.0))));
}

}  // namespace
}  // namespace pathsum
