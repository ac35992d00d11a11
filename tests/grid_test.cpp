#include "grid/mesh.hpp"
#include "pathsum/solve.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using support::covers;
using support::is_ok;
using support::oscillator_log_kernel;
using support::oscillator_log_z;

Options on_grid(int levels = 2) { return {.method = Method::grid, .levels = levels}; }

TEST(Grid, GivesMehlersKernelFromShortTimesToLong) {
  const std::vector<KernelPoint> points{{{0.0}, {0.1}, 0.05}, {{-1.0}, {2.0}, 1.0}, {{0.5}, {0.5}, 40.0}};
  const std::vector<Result> results = kernel({"0.5*x^2"}, points, on_grid());
  ASSERT_EQ(results.size(), points.size());
  for (std::size_t n = 0; n < points.size(); ++n) {
    const auto exact = oscillator_log_kernel(points[n].from[0], points[n].to[0], points[n].time);
    EXPECT_TRUE(is_ok(results[n]));
    EXPECT_TRUE(covers(results[n].log_kernel, exact));
    EXPECT_TRUE(covers(results[n].kernel, std::exp(exact)));
  }
}

TEST(Grid, GivesTheKernelOfAConstantForce) {
  const Result result = kernel({"2*x"}, {{{0.0}, {1.0}, 1.0}}, on_grid())[0];
  EXPECT_TRUE(covers(result.log_kernel, -0.5 * std::log(2.0 * std::numbers::pi) - 0.5 - 1.0 + 4.0 / 24.0));
}

TEST(Grid, AKernelTooSmallForADoubleKeepsItsLogarithm) {
  const Result result = kernel({"0.5*x^2 + 1000"}, {{{0.0}, {1.0}, 2.0}}, on_grid())[0];
  EXPECT_TRUE(covers(result.log_kernel, oscillator_log_kernel(0.0, 1.0, 2.0) - 2000.0, 1e-9));
  EXPECT_FALSE(result.kernel);
}

TEST(Grid, GivesAllOfAnOscillatorsThermodynamics) {
  Options options = on_grid();
  options.observables = {"x^2"};
  const Result result = thermo({"0.5*x^2"}, {2.0}, options)[0];
  const double energy = 0.5 / std::tanh(1.0);
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_z, oscillator_log_z(2.0)));
  EXPECT_TRUE(covers(result.free_energy, -0.5 * oscillator_log_z(2.0)));
  EXPECT_TRUE(covers(result.energy, energy));
  EXPECT_TRUE(covers(result.kinetic_energy, 0.5 * energy));
  EXPECT_TRUE(covers(result.entropy, oscillator_log_z(2.0) + 2.0 * energy));
  EXPECT_TRUE(covers(result.heat_capacity, std::pow(std::sinh(1.0), -2)));
  EXPECT_TRUE(covers(result.observables.at(0).mean, energy));
  const Density& density = result.density.at(0);
  ASSERT_GT(density.x.size(), 20U);
  for (std::size_t n = 0; n < density.x.size(); ++n) {
    const double x = density.x[n];
    EXPECT_NEAR(density.value[n], std::exp(oscillator_log_kernel(x, x, 2.0) - oscillator_log_z(2.0)).real(),
                1e-6);
  }
}

TEST(Grid, LevelsScaleWithMassAndHbar) {
  const Result result = ground({.potential = "2*x^2", .mass = {0.25}, .hbar = 0.1}, on_grid(5))[0];
  ASSERT_EQ(result.levels.size(), 5U);
  for (int n = 0; n < 5; ++n) EXPECT_TRUE(covers(result.levels[n], 0.4 * (n + 0.5)));
  EXPECT_TRUE(covers(result.gap, 0.4));
}

TEST(Grid, ResolvesTheTunnelSplittingOfADoubleWell) {
  const Result result = ground({"0.05*x^4 - x^2"}, on_grid())[0];
  EXPECT_TRUE(covers(result.energy, -4.0266350223, 1e-9));
  EXPECT_TRUE(covers(result.gap, 3.0e-5, 1e-6));
}

TEST(Grid, FindsTheBoundLevelsOfAMorseWell) {
  const Result result = ground({"8*(1 - exp(-x))^2"}, on_grid(3))[0];
  ASSERT_EQ(result.levels.size(), 3U);
  for (int n = 0; n < 3; ++n)
    EXPECT_TRUE(covers(result.levels[n], 4.0 * (n + 0.5) - 0.5 * std::pow(n + 0.5, 2)));
}

TEST(Grid, AKinksErrorBarCoversTheAiryZero) {
  const Result result = ground({.potential = "abs(x)", .mass = {0.5}}, on_grid())[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.energy, 1.018792971647471));
}

TEST(Grid, SolvesCoupledOscillatorsInTwoDimensions) {
  const Problem problem{"0.5*(x^2 + y^2) + 1.5*(x - y)^2/2"};  // frequencies 1 and 2
  EXPECT_TRUE(
      covers(thermo(problem, {2.0}, on_grid())[0].log_z, oscillator_log_z(2.0) + oscillator_log_z(2.0, 2.0)));
  const Result lowest = ground(problem, on_grid())[0];
  EXPECT_TRUE(covers(lowest.energy, 1.5));
  EXPECT_TRUE(covers(lowest.gap, 1.0));
  const double half = std::sqrt(0.5);
  EXPECT_TRUE(covers(kernel(problem, {{{0.0}, {1.0, 0.0}, 1.0}}, on_grid())[0].log_kernel,
                     oscillator_log_kernel(0.0, half, 1.0) + oscillator_log_kernel(0.0, half, 1.0, 2.0)));
}

TEST(Grid, GivesEachOfThreeCoordinatesItsOwnMass) {
  const Problem problem{.potential = "0.5*(x^2 + y^2 + z^2)", .mass = {1.0, 4.0, 0.25}};
  const Result result = ground(problem, on_grid())[0];
  EXPECT_TRUE(covers(result.energy, 1.75));
  EXPECT_EQ(result.density.size(), 3U);
  EXPECT_TRUE(covers(kernel(problem, {{{0.0}, {0.5}, 1.0}}, on_grid())[0].log_kernel,
                     oscillator_log_kernel(0.0, 0.5, 1.0) + oscillator_log_kernel(0.0, 0.5, 1.0, 0.5, 4.0) +
                         oscillator_log_kernel(0.0, 0.5, 1.0, 2.0, 0.25)));
}

TEST(Grid, AComplexFrequencyGivesComplexResults) {
  const Problem problem{"0.5*(1 + i)*x^2"};
  const std::complex<double> w = std::sqrt(std::complex(1.0, 1.0));
  EXPECT_TRUE(covers(ground(problem, on_grid())[0].energy, 0.5 * w));
  EXPECT_TRUE(covers(thermo(problem, {2.0}, on_grid())[0].log_z, oscillator_log_z(2.0, w)));
  EXPECT_TRUE(covers(kernel(problem, {{{0.0}, {1.0}, 1.5}}, on_grid())[0].log_kernel,
                     oscillator_log_kernel(0.0, 1.0, 1.5, w)));
}

TEST(Grid, TheImaginaryCubicHasARealGroundState) {
  EXPECT_TRUE(covers(ground({.potential = "i*x^3", .mass = {0.5}}, on_grid())[0].energy, 1.156267072, 1e-8));
}

TEST(Grid, RefusesMoreThanThreeCoordinates) {
  EXPECT_THAT(support::refusal([] { ground({"sum(k, 1, 4, x[k]^2)"}, on_grid()); }),
              testing::HasSubstr("at most 3 coordinates"));
}

TEST(Grid, TwoCoarseAnswersThatAgreeByAccidentAreNotTrusted) {
  const auto log_kernel = [](double tolerance) {
    return kernel({.potential = "x^10"}, {{{1.0}, {0.5}, 2.0}},
                  {.method = Method::grid, .tolerance = tolerance})[0]
        .log_kernel;
  };
  for (const double tolerance : {1e-2, 1e-3, 1e-4})
    EXPECT_TRUE(support::covers(log_kernel(tolerance), log_kernel(1e-10)->value));
}

/// Whether each loose run is within one error bar of a tight one.
void expect_true_errors(const std::function<Result(const Options&)>& solve,
                        std::optional<Estimate> Result::* field) {
  const Estimate tight = (solve({.method = Method::grid, .tolerance = 1e-6}).*field).value();
  for (const double tolerance : {2e-2, 5e-3, 1e-3, 1e-4}) {
    const Estimate loose = (solve({.method = Method::grid, .tolerance = tolerance}).*field).value();
    EXPECT_LE(loose.error(), tolerance);
    EXPECT_LE(std::abs(loose.value - tight.value), loose.error() + tight.error()) << tolerance;
  }
}

TEST(Grid, ErrorBarsHoldInNarrowingValleysAndAtSharpFeatures) {
  for (const char* potential : {"x^2*y^2 + 0.1*(x^2 + y^2)", "(x^2 - 4)^2 + (y^2 - 4)^2 + x*y",
                                "x^2 + 3/(1 + 40*x^2)", "x^2/8 + 0.5*cos(9*x)", "x^2 + 2*tanh(8*x)"}) {
    SCOPED_TRACE(potential);
    expect_true_errors([&](const Options& how) { return thermo({potential}, {3.0}, how)[0]; },
                       &Result::log_z);
    expect_true_errors([&](const Options& how) { return ground({potential}, how)[0]; }, &Result::energy);
    expect_true_errors(
        [&](const Options& how) { return kernel({potential}, {{{-1.0}, {1.2}, 0.8}}, how)[0]; },
        &Result::log_kernel);
  }
}

TEST(Grid, ALongListInTwoDimensionsHasTrueErrorBars) {
  const std::vector<float> noise = normals({}, 120);
  std::vector<KernelPoint> points;
  for (std::size_t n = 0; n < noise.size(); n += 4)
    points.push_back(
        {{noise[n], noise[n + 1]}, {noise[n + 2], noise[n + 3]}, 1.0 + 0.01 * static_cast<double>(n)});
  const double half = std::sqrt(0.5);
  for (const double tolerance : {1e-2, 1e-5}) {
    const std::vector<Result> results = kernel({"0.5*(x^2 + y^2) + 0.75*(x - y)^2"}, points,
                                               {.method = Method::grid, .tolerance = tolerance});
    for (std::size_t n = 0; n < points.size(); ++n) {
      const auto& [from, to, time] = points[n];
      const auto exact = oscillator_log_kernel(half * (from[0] + from[1]), half * (to[0] + to[1]), time) +
                         oscillator_log_kernel(half * (from[0] - from[1]), half * (to[0] - to[1]), time, 2.0);
      EXPECT_TRUE(is_ok(results[n]));
      EXPECT_LE(std::abs(results[n].log_kernel->value - exact), results[n].log_kernel->error());
    }
  }
}

TEST(Grid, AGroundStateIsSharedAmongFourWellsThatHardlyTunnel) {
  Options options = on_grid();
  options.observables = {"x*y", "x"};
  const Result result = ground({"2*(x^2 - 4)^2 + 2*(y^2 - 4)^2"}, options)[0];
  for (const Observable& observable : result.observables) EXPECT_NEAR(observable.mean.value, 0.0, 1e-3);
}

TEST(Grid, InterpolatesADensityExactlyOnItsNodesAndBetweenThem) {
  const auto density = [](double x) {
    return square(std::sin(x) + 0.5 * std::sin(2.0 * x) - 0.3 * std::sin(5.0 * x));
  };
  support::for_each_target([&] {
    for (Index size = 5; size < 60; ++size) {
      const Axis axis{0.0, std::numbers::pi, size};
      const Vector shares =
          axis.spacing() * Axis{0.0, std::numbers::pi, 2 * size + 1}.points().unaryExpr(density);
      for (const Index count : {Index{201}, 2 * size + 3}) {
        for (const double margin : {0.0, axis.spacing(), 2.0 * axis.spacing()}) {
          const Vector exact = Vector::LinSpaced(count, margin, axis.high - margin).unaryExpr(density);
          const Vector misses = axis.density_at(shares, margin, axis.high - margin, count) - exact;
          EXPECT_TRUE((misses.array().abs() < 1e-11).all()) << size;
        }
      }
    }
  });
}

TEST(Grid, OneGridServesAnUnsortedListOfTemperatures) {
  const std::vector<double> betas{30.0, 0.2, 4.0, 0.2, 900.0};
  const std::vector<Result> results = thermo({"0.5*x^2"}, betas, on_grid());
  for (std::size_t b = 0; b < betas.size(); ++b) {
    EXPECT_TRUE(covers(results[b].log_z, oscillator_log_z(betas[b])));
    EXPECT_TRUE(covers(results[b].kinetic_energy, 0.25 / std::tanh(0.5 * betas[b])));
  }
}

}  // namespace
}  // namespace pathsum
