// Weight that a method would not sample by itself. Each problem is a sum of parts that the grid solves
// exactly.
#include <fmt/format.h>

#include "pathsum/fit.hpp"
#include "pathsum/model.hpp"
#include "study_support.hpp"
#include "support.hpp"

namespace pathsum {
namespace {

using support::covers;
using support::exact_log_kernel;
using support::exact_log_z;
using support::exact_thermo;
using support::is_ok;
using support::oscillator_log_z;

/// With spherical symmetry in three coordinates, by partial waves. `formula` is in the radius x.
double log_z_by_partial_waves(const std::string& formula, double beta, double radius) {
  double z = 0.0;
  for (int l = 0;; ++l) {
    const Problem wave{.potential = fmt::format("{} + {}/x^2", formula, 0.5 * l * (l + 1)),
                       .domain = {{0.0, radius}}};
    const double term =
        (2 * l + 1) *
        std::exp(thermo(wave, {beta}, {.method = Method::grid, .tolerance = 1e-4})[0].log_z->value);
    z += term;
    if (term < 1e-6 * z) return std::log(z);
  }
}

TEST(HiddenWeight, AnOrderedChainHasBothVacua) {
  const auto magnetisation = [](double field) {
    const Problem chain{fmt::format(
        "sum(k, 1, 12, -2.5*x[k]^2 + 0.5*x[k]^4 + (x[mod(k, 12) + 1] - x[k])^2 - {}*x[k])", field)};
    const Result result = thermo(
        chain, {4.0},
        {.tolerance = 0.02, .observables = {"sum(k, 1, 12, x[k])/12", "abs(sum(k, 1, 12, x[k]))/12"}})[0];
    EXPECT_TRUE(is_ok(result));
    return std::pair(result.observables.at(0).mean, result.observables.at(1).mean.value);
  };
  EXPECT_TRUE(covers(magnetisation(0.0).first, 0.0));
  // Two states, of magnetisation m and -m.
  const auto [mean, m] = magnetisation(0.01);
  EXPECT_TRUE(covers(mean, m * std::tanh(4.0 * 12.0 * 0.01 * m), 0.02));
}

TEST(HiddenWeight, RepellingPairsHaveAllTheirWells) {
  const Result result =
      thermo({"0.5*sum(k, 1, 8, x[k]^2) + 25*sum(k, 1, 4, exp(-(x[2*k] - x[2*k - 1])^2/2))"}, {3.0},
             {.tolerance = 0.01})[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(
      covers(result.log_z, 4.0 * (oscillator_log_z(3.0) + exact_log_z({"0.5*x^2 + 25*exp(-x^2)"}, 3.0))));
}

TEST(HiddenWeight, ANarrowWellAndTheWideTrapAroundItBothCount) {
  const Result result = thermo({"0.05*(x^2 + y^2 + z^2) - 12*exp(-x^2 - y^2 - z^2)"}, {1.0})[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_z, log_z_by_partial_waves("0.05*x^2 - 12*exp(-x^2)", 1.0, 22.0), 2e-4));
}

TEST(HiddenWeight, TheGridsBoxTakesInAWidePlain) {
  // The plain is classical to a part in 1e4 of its share, which is about 1e-4.
  const double beta = 1.5;
  const Result result = exact_thermo({"-12*exp(-x^2) + 1e-4*x^2"}, beta);
  const double well =
      std::exp(exact_log_z({.potential = "-12*exp(-x^2) + 1e-4*x^2", .domain = {{-30.0, 30.0}}}, beta));
  const double beyond =
      std::erfc(30.0 * std::sqrt(1e-4 * beta)) / (beta * std::sqrt(2e-4)) + 0.5 * std::exp(-0.09 * beta);
  EXPECT_TRUE(covers(result.log_z, std::log(well + beyond), 1e-8));
  EXPECT_GT(beyond / well, 1e-6);
}

TEST(HiddenWeight, ADeeperWellOffTheAxesIsFound) {
  const std::string well = "0.5*(x^2 + y^2 + z^2) - 45*exp(-(x - 3.5)^2 - (y + 4.5)^2 - (z - 4)^2)";
  const Estimate found = ground({well}, {.method = Method::generator})[0].energy.value();
  const Problem boxed{.potential = well, .domain = {{0.5, 6.5}, {-7.5, -1.5}, {1.0, 7.0}}};
  const double truth = ground(boxed, {.method = Method::grid, .tolerance = 1e-3})[0].energy->value;
  EXPECT_LT(truth, 0.0);
  EXPECT_TRUE(covers(found, truth, 1e-3));
}

constexpr const char* double_well = "(x^2 - 2)^2";
const KernelPoint there_and_back{{1.4}, {1.4}, 7.0};

TEST(HiddenWeight, PathsThatCrossABarrierAndReturnCount) {
  const Result result = kernel({"sum(k, 1, 3, (x[k]^2 - 2)^2)"}, {there_and_back}, {.tolerance = 0.003})[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_kernel, 3.0 * exact_log_kernel({double_well}, there_and_back)));
}

TEST(HiddenWeight, DrawnPathsIncludeThem) {
  const Paths drawn = paths({double_well}, there_and_back, 8000, {.tolerance = 0.003});
  const double top = std::ranges::max(drawn.log_weights);
  double all = 0.0;
  double beyond = 0.0;
  for (std::size_t p = 0; p < drawn.log_weights.size(); ++p) {
    const double weight = std::exp(drawn.log_weights[p] - top);
    all += weight;
    beyond += drawn.positions[p * drawn.times.size() + drawn.times.size() / 2] < 0.0 ? weight : 0.0;
  }
  double truth = 0.0;
  std::vector<KernelPoint> halves;
  halves.reserve(30);
  for (int n = 0; n < 30; ++n) halves.push_back({{1.4}, {-0.05 - 0.1 * n}, 3.5});
  for (const Result& half : kernel({double_well}, halves, {.method = Method::grid}))
    truth += 0.1 * square(half.kernel->value);
  truth /= std::exp(exact_log_kernel({double_well}, there_and_back));
  EXPECT_NEAR(beyond / all, truth, 0.4 * truth);
}

TEST(HiddenWeight, ASavedGeneratorIsAuditedToo) {
  // Its range holds one well, and it has never seen the other.
  const Problem problem{double_well};
  const Model model = train(problem, {.positions = {{1.3, 1.5}}, .time = {5.5, 6.0}},
                            {.method = Method::generator, .tolerance = 0.2});
  const KernelPoint point{{1.4}, {1.4}, 6.0};
  const Result result = model.kernel({point}, {}, {.tolerance = 0.002})[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_kernel, exact_log_kernel(problem, point)));
}

TEST(HiddenWeight, AnExpansionsTargetsAreAuditedToo) {
  const Problem problem{"2*(x^2 - 2)^2 + 1.5*x"};
  const KernelPoint point{{1.3}, {1.3}, 3.25};
  const Result result = kernel(problem, {point}, {.method = Method::expansion, .tolerance = 0.025})[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_kernel, exact_log_kernel(problem, point)));
}

TEST(HiddenWeight, TheDigitsOfALearnedAndOfAJoinedRunDoNotDependOnTheThreads) {
  const auto digits = [](int threads) {
    const Result joined =
        thermo({"0.02*sum(k, 1, 5, x[k]^2) - 18*exp(-sum(k, 1, 5, x[k]^2))"}, {1.0}, {.threads = threads})[0];
    const Result learned = kernel({double_well}, {there_and_back},
                                  {.method = Method::generator, .tolerance = 0.003, .threads = threads})[0];
    return std::vector{joined.log_z->value, joined.energy->value, learned.log_kernel->value};
  };
  EXPECT_EQ(digits(1), digits(2));
}

TEST(NarrowFeature, ABumpBetweenTheSlicesIsSeen) {
  const Result result = thermo({"0.5*(x^2 + y^2 + z^2) + 12*exp(-(x^2 + y^2 + z^2)/0.012)"}, {3.0},
                               {.method = Method::generator})[0];
  EXPECT_TRUE(is_ok(result));
  EXPECT_TRUE(covers(result.log_z, log_z_by_partial_waves("0.5*x^2 + 12*exp(-x^2/0.012)", 3.0, 8.0), 2e-4));
}

TEST(NarrowFeature, TooFewSlicesForOneShowInTheErrorBar) {
  const Problem problem{"0.5*x^2 + 20*exp(-((x - 0.3)/0.1)^2)"};
  const Result result =
      thermo(problem, {3.0}, {.method = Method::generator, .tolerance = 0.002, .slices = 48})[0];
  EXPECT_EQ(result.status, Status::unreliable);
  EXPECT_TRUE(covers(result.log_z, exact_log_z(problem, 3.0)));
}

/// A barrier of this area and width moves a level by its area times the density there, to a part in a
/// hundred.
TEST(NarrowFeature, TheGridFindsABarrierBetweenItsPoints) {
  for (const double at : {0.137, 0.52, 0.737, 1.21}) {
    const std::string barrier = fmt::format("0.5*x^2 + 0.3*exp(-((x - {})/0.01)^2)", at);
    const double shift = 0.3 * 0.01 * std::exp(-at * at);
    const Result line = ground({barrier})[0];
    EXPECT_TRUE(is_ok(line)) << at;
    EXPECT_TRUE(covers(line.energy, 0.5 + shift, 0.02 * shift)) << at;
    const Result plane = ground({barrier + " + 0.5*y^2"}, {.method = Method::grid, .tolerance = 1e-4})[0];
    EXPECT_TRUE(covers(plane.energy, 1.0 + shift, 0.02 * shift)) << at;
    EXPECT_LT(exact_log_z({barrier}, 20.0), oscillator_log_z(20.0).real() - 19.0 * shift) << at;
    EXPECT_LT(exact_log_kernel({barrier}, {{0.0}, {0.0}, 20.0}),
              support::oscillator_log_kernel(0.0, 0.0, 20.0).real() - 15.0 * shift)
        << at;
  }
}

TEST(EveryField, ARareEventIsNotZeroWithoutError) {
  const double deviation = std::sqrt(oscillator::thermal_variance(1.0, 2.0));
  for (const double edge : {3.4, 4.0, 5.0}) {
    const Options options{.observables = {fmt::format("step(x1 - {})", edge)}};
    const Estimate mean = thermo({"0.5*sum(k, 1, 4, x[k]^2)"}, {2.0}, options)[0].observables.at(0).mean;
    EXPECT_TRUE(covers(mean, 0.5 * std::erfc(edge / deviation / std::numbers::sqrt2), 0.0)) << edge;
    EXPECT_LT(mean.error(), 2e-4);
  }
}

TEST(EveryField, LevelsCloserThanTheToleranceShowInAnObservablesError) {
  const Options options{.method = Method::generator, .tolerance = 0.02, .observables = {"x", "x^2"}};
  const Problem problem{.potential = "12*(x^2 - 1)^2 + 0.002*x", .mass = {3.0}};
  const Result result = ground(problem, options)[0];
  const Result exact = ground(problem, {.method = Method::grid, .observables = options.observables})[0];
  for (const std::size_t o : {0, 1})
    EXPECT_TRUE(covers(result.observables.at(o).mean, exact.observables[o].mean.value));
  EXPECT_LT(result.observables[1].mean.error(), 0.05) << "both wells have the same x^2";
}

TEST(EveryField, ATablesRoundingIsInTheErrorBar) {
  const auto energy = [](double unit, double frequency) {
    Curve curve;
    for (int n = -60; n <= 60; ++n) {
      curve.x.push_back(0.1 * n);
      curve.value.push_back(unit * std::round(0.5 * square(frequency * 0.1 * n) / unit));
    }
    return ground({.table = curve}, {.tolerance = 0.01})[0].energy.value();
  };
  double squares = 0.0;
  for (int n = 1; n <= 16; ++n) {
    const double frequency = std::sqrt(1.0 + 0.0613 * n);
    const Estimate rounded = energy(0.01, frequency);
    squares += square((rounded.value - 0.5 * frequency) / rounded.error()) / 16.0;
  }
  EXPECT_THAT(std::sqrt(squares), testing::AllOf(testing::Gt(0.3), testing::Lt(1.5)));
  // These values need three decimals and have them.
  EXPECT_LT(energy(0.001, 1.0).error(), 1e-5);
}

TEST(EveryField, AFitsErrorIsInTheErrorBar) {
  Samples samples{{"x"}, {"energy"}};
  const std::vector<float> noise = normals({.stream = 1}, 4000);
  for (std::size_t n = 0; n < 2000; ++n) {
    samples.inputs.push_back(1.5 * noise[n]);
    samples.outputs.push_back(0.5 * square(samples.inputs[n]) + 0.1 * noise[2000 + n]);
  }
  const Regressor fitted = fit(samples, {.network = NetworkKind::mlp, .is_surface = true, .steps = 100});
  const Problem problem{.surface = std::make_shared<Regressor>(Regressor::from_json(fitted.to_json()))};
  const Result loose = ground(problem, {.tolerance = 0.1})[0];
  EXPECT_TRUE(is_ok(loose));
  EXPECT_TRUE(covers(loose.energy, 0.5));
  EXPECT_LT(loose.energy->error(), 0.5 * *loose.test_rmse) << "noise averages out";
  const Result tight = ground(problem)[0];
  EXPECT_EQ(tight.status, Status::unreliable);
  EXPECT_THAT(tight.warnings, testing::Contains(testing::HasSubstr("fitted surface")));
}

TEST(EveryField, ADeeperWellInEightCoordinatesIsFoundOnEitherSide) {
  // The trap alone has an energy of 4, and the two potentials are mirror images.
  const auto energy = [](const std::string& centre) {
    const Problem problem{"0.5*sum(k, 1, 8, x[k]^2) - 40*exp(-sum(k, 1, 8, (x[k] - " + centre + ")^2))"};
    return *ground(problem, {.tolerance = 0.05})[0].energy;
  };
  const Estimate right = energy("1.5");
  const Estimate left = energy("(-1.5)");
  EXPECT_LT(right.value, 0.0);
  EXPECT_NEAR(right.value, left.value, 4.0 * std::hypot(right.error(), left.error()));
}

}  // namespace
}  // namespace pathsum
