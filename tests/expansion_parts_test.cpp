

#include "expansion/closed_form.hpp"
#include "expansion/oscillators.hpp"
#include "expansion/paper_recipe.hpp"
#include "expansion/path_network.hpp"
#include "expansion/sum_fit.hpp"
#include "expansion/training_paths.hpp"
#include "solve/input.hpp"
#include "support.hpp"

namespace pathsum::expansion {
namespace {

/// Mehler's formula with the principal root, which is right while the phase of sinh stays below pi.
Complex mehler(Complex frequency, Complex shift, double from, double to, double time) {
  const Complex a = from - shift;
  const Complex b = to - shift;
  const Complex sinh = std::sinh(frequency * time);
  return std::sqrt(frequency / (2.0 * std::numbers::pi * sinh)) *
         std::exp(-frequency * ((a * a + b * b) * std::cosh(frequency * time) - 2.0 * a * b) / (2.0 * sinh));
}

Complex log_kernel(const QuadraticKernel& kernel, double a, double b) {
  return kernel.constant - 0.5 * kernel.spring * square(a - b) - 0.5 * kernel.trap * (a * a + b * b) -
         kernel.pull * (a + b);
}

TEST(QuadraticKernel, IsMehlersForRealComplexAndImaginaryFrequencies) {
  for (const Complex frequency :
       {Complex(1.3), Complex(0.019), Complex(0.021), Complex(0.9, 0.6), Complex(0.0, 1.1)}) {
    const Complex curvature = 0.5 * frequency * frequency;
    const Complex shift(0.7, -0.2);
    const QuadraticKernel kernel(curvature, -2.0 * curvature * shift, 1.0);
    const Complex found = std::exp(log_kernel(kernel, -0.4, 1.1) - curvature * shift * shift);
    EXPECT_LT(std::abs(found / mehler(frequency, shift, -0.4, 1.1, 1.0) - 1.0), 1e-10) << frequency;
  }
}

TEST(QuadraticKernel, HoldsWithoutCurvatureAndBeyondTheOverflowOfSinh) {
  const double linear = -0.5 * std::log(4.0 * std::numbers::pi) - 1.0 / 4.0 - 3.0 + 9.0 * 8.0 / 24.0;
  EXPECT_NEAR(log_kernel({0.0, 3.0, 2.0}, 0.0, 1.0).real(), linear, 1e-12);
  EXPECT_NEAR(log_kernel({0.5, 0.0, 2000.0}, 0.0, 1.0).real(), -1000.5 - 0.5 * std::log(std::numbers::pi),
              1e-9);
}

TEST(QuadraticKernel, FollowsTheRootContinuouslyInTime) {
  const Complex frequency(0.5, 2.0);
  const Complex expected = 0.5 * std::log(frequency / std::numbers::pi) - 20.0 * frequency;
  EXPECT_LT(std::abs(QuadraticKernel(0.5 * frequency * frequency, 0.0, 40.0).constant - expected), 1e-9);
}

TEST(OscillatorSum, EvaluatesItsOscillatorsAtAnyMassOverSeveralWindows) {
  const Complex curvature(0.8, 0.3);
  const OscillatorSum sum{
      .is_complex = true,
      .terms = {{.amplitude = -0.01}, {.amplitude = {2.0, 1.0}, .energy = 0.3, .curvature = {curvature}}},
      .floor = Vector::Constant(1, -0.5)};
  const Region region{.low = {-1.0, 0.0, 0.0}, .high = {3.0, 0.0, 0.0}, .beta = {0.3, 2.0}};
  constexpr double length = 1.4;
  const std::vector<GaussianSum> windows = sum.windows(region, {length, 0.0, 0.0}, Setting::Zero());
  ASSERT_EQ(windows.size(), 3);
  for (const GaussianSum& window : windows) {
    const double time = 0.97 * window.basis.beta.high;
    const Probe probe{{0.2, 0.0, 0.0}, {1.5, 0.0, 0.0}, time};
    const Complex bound =
        mehler(std::sqrt(2.0 * curvature) * length, 1.0 / length, 0.2 / length, 1.5 / length, time);
    const Complex free = mehler(1e-7, 0.0, 0.2 / length, 1.5 / length, time);
    const Complex expected =
        (Complex(2.0, 1.0) * std::exp(-0.3 * time) * bound - 0.01 * free) * std::exp(0.5 * time) / length;
    const Complex found = window.relative(std::span(&probe, 1))[0] * std::exp(window.log_peak(probe));
    EXPECT_LT(std::abs(found / expected - 1.0), 1e-8);
  }
}

GaussianSum random_sum(bool is_complex, Draws& draws) {
  Basis basis{.dimensions = 2,
              .centre = Vector::Zero(4),
              .scale = Vector::LinSpaced(4, 1.0, 2.0),
              .beta = {1.0, 2.0},
              .powers = powers_up_to(2, 1, 2),
              .own_powers = 2,
              .images = Matrix{{1, 1, -1, -1}, {1, 1, 1, 1}, {1, -1, -1, 1}, {1, -1, 1, -1}}};
  GaussianSum sum(basis, is_complex);
  sum.signs = Vector{{1.0, -1.0, 1.0}};
  sum.own.setZero(basis.own_features(), 3);
  return SumFit::moved(sum, Vector::NullaryExpr(SumFit::unknowns(sum), [&] { return 0.1 * draws.normal(); }));
}

std::vector<Probe> random_probes(std::size_t count, Draws& draws) {
  std::vector<Probe> probes(count);
  for (Probe& probe : probes) {
    probe = {{draws.normal(), draws.normal(), 0.0},
             {draws.normal(), draws.normal(), 0.0},
             draws.uniform(1.0, 2.0),
             {draws.uniform(-1.0, 1.0), 0.0, 0.0}};
  }
  return probes;
}

Complex plain_value(const GaussianSum& sum, const Probe& probe) {
  const Vector powers = sum.basis.powers_at(probe);
  Complex total = 0.0;
  for (const auto& signs : sum.basis.images.colwise()) {
    const Vector z = sum.basis.variables_at(probe).cwiseProduct(signs);
    std::vector<double> monomials{1.0, z[0], z[1], z[2], z[3]};
    for (Index i = 0; i < 4; ++i) {
      for (Index j = i; j < 4; ++j) monomials.push_back(z[i] * z[j]);
    }
    for (Index k = 0; k < sum.neurons(); ++k) {
      Complex exponent = 0.0;
      for (Index f = 0; f < sum.basis.features(); ++f)
        exponent +=
            (sum.shared[f] + (f < sum.own.rows() ? sum.own(f, k) : 0.0)) * powers[f / 15] * monomials[f % 15];
      total += sum.signs[k] * std::exp(exponent);
    }
  }
  return total;
}

TEST(GaussianSum, MatchesThePlainFormulaOnEveryInstructionSet) {
  for (const bool is_complex : {false, true}) {
    Draws draws({});
    const GaussianSum sum = random_sum(is_complex, draws);
    const std::vector<Probe> probes = random_probes(70, draws);
    support::for_each_target([&] {
      const ComplexVector found = sum.relative(probes);
      for (Index n = 0; n < found.size(); ++n)
        EXPECT_LT(std::abs(found[n] - plain_value(sum, probes[n])), 1e-11);
    });
  }
}

TEST(GaussianSum, ItsFastFormMatchesThePlainFormulaOnEveryInstructionSet) {
  for (const bool is_complex : {false, true}) {
    Draws draws({});
    GaussianSum sum = random_sum(is_complex, draws);
    sum.level.setLinSpaced(0.1, 0.5);
    std::vector<Probe> probes = random_probes(70, draws);
    std::vector<double> from;
    std::vector<double> to;
    std::vector<double> beta;
    for (Probe& probe : probes) {
      probe.setting = probes[0].setting;
      from.insert(from.end(), {probe.from[0], probe.from[1]});
      to.insert(to.end(), {probe.to[0], probe.to[1]});
      beta.push_back(probe.beta);
    }
    support::for_each_target([&] {
      std::vector<double> real(beta.size());
      std::vector<double> imag(beta.size());
      evaluate({sum}, {from, to, beta, probes[0].setting}, real, imag, {});
      for (std::size_t n = 0; n < probes.size(); ++n) {
        const Complex expected = plain_value(sum, probes[n]) * std::exp(sum.log_peak(probes[n]));
        EXPECT_LT(std::abs(Complex(real[n], imag[n]) - expected), 1e-9);
      }
    });
  }
}

TEST(SumFit, JacobianMatchesFiniteDifferences) {
  const Options options;
  Executor executor(options);
  for (const bool is_complex : {false, true}) {
    Draws draws({});
    const GaussianSum sum = random_sum(is_complex, draws);
    std::vector<Target> targets;
    for (const Probe& probe : random_probes(20, draws)) targets.push_back({{probe}, draws.uniform(0.5, 2.0)});
    const SumFit fit(sum, targets, executor);
    const Matrix jacobian = fit.jacobian(sum);
    for (Index n = 0; n < jacobian.cols(); ++n) {
      const Vector step = 1e-6 * Vector::Unit(jacobian.cols(), n);
      const Vector change =
          fit.residuals(SumFit::moved(sum, step)) - fit.residuals(SumFit::moved(sum, -step));
      ASSERT_LT((change / 2e-6 - jacobian.col(n)).norm(), 1e-6 * (1.0 + jacobian.col(n).norm())) << n;
    }
  }
}

TEST(Accuracy, CoversItsWorstMissAndDistrustsABandWithFewPoints) {
  std::vector<Miss> misses(100, {.size = 1.0, .miss = 0.001});
  misses[3].miss = 0.03;
  misses.resize(200, {.size = 0.1, .miss = 1e-4});
  const Accuracy accuracy(misses);
  EXPECT_DOUBLE_EQ(accuracy.largest.value, 0.03);
  EXPECT_DOUBLE_EQ(accuracy.bar(0.9), 0.015);
  EXPECT_DOUBLE_EQ(accuracy.bar(0.1), 0.006);
  EXPECT_DOUBLE_EQ(accuracy.bar(0.0), 0.015);
}

TEST(TrainingPaths, PchipKeepsALineAndMatchesHermitesFormula) {
  const Curve line = pchip(std::array{0.0, 0.3, 1.0}, std::array{1.0, 1.6, 3.0});
  // Through these knots the slopes are 4, 0 and -4, and the curve is one parabola.
  const Curve arch = pchip(std::array{0.0, 0.5, 1.0}, std::array{0.0, 1.0, 0.0});
  for (std::size_t node = 0; node < path_nodes; ++node) {
    const double time = (static_cast<double>(node) + 0.5) / path_nodes;
    EXPECT_NEAR(line[node], 1.0 + 2.0 * time, 1e-13);
    EXPECT_NEAR(arch[node], 4.0 * time * (1.0 - time), 1e-13);
  }
}

TEST(TrainingPaths, JoinTheirEndsWithinTheirBounds) {
  Draws draws({});
  for (const auto draw : {random_pchip, random_multisine}) {
    double first = 0.0;
    double last = 0.0;
    for (int n = 0; n < 200; ++n) {
      const Curve curve = draw(-1.0, 2.0, {-2.0, 3.0}, draws);
      EXPECT_GE(std::ranges::min(curve), -2.0 - 1e-12);
      EXPECT_LE(std::ranges::max(curve), 3.0 + 1e-12);
      first += std::abs(curve.front() + 1.0) / 200;
      last += std::abs(curve.back() - 2.0) / 200;
    }
    EXPECT_LT(std::max(first, last), 0.5);
  }
}

struct Batch {
  Buffer<float> inputs;
  Buffer<float> targets;

  explicit Batch(const NetworkShape& shape)
      : inputs(support::normal_buffer<float>(shape.inputs(), column_block, 1, 0.5)),
        targets(support::normal_buffer<float>(2, column_block, 2)) {
    for (std::size_t c = 0; c < column_block; ++c) {
      inputs[0][c] = 1.0F;
      inputs[1][c] = 0.8F + 0.1F * inputs[1][c];
      for (std::size_t i = 0; i < shape.dimensions; ++i)
        inputs[3 + 2 * i][c] = 1.0F + std::abs(inputs[3 + 2 * i][c]);
      // Far from the outputs, so that no difference crosses a kink of the loss.
      for (std::size_t plane = 0; plane < 2; ++plane)
        targets[plane][c] = std::copysign(8.0F, targets[plane][c]);
    }
  }
  [[nodiscard]] PathBatch view() const { return {inputs.view(), targets.view(), column_block}; }
};

const std::array<NetworkShape, 4> shapes{{
    {.neurons = 3},
    {.neurons = 5, .has_two_outputs = true, .is_even = true},
    {.neurons = 4, .has_two_outputs = true, .oscillates = true, .is_even = true},
    {.dimensions = 2, .parameters = 1, .neurons = 3, .has_two_outputs = true, .oscillates = true},
}};

PathNetwork random_network(const NetworkShape& shape, const Batch& batch) {
  Draws draws({});
  PathNetwork network(shape, batch.view(), draws);
  std::vector<float>& parameters = network.parameters();
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    const bool is_centre = n >= 2 && n < 2 + shape.dimensions * PathNetwork::centres;
    const bool is_amplitude =
        !is_centre && n < 2 + shape.dimensions * PathNetwork::centres + shape.planes() * shape.free_neurons();
    parameters[n] = static_cast<float>((is_centre || is_amplitude ? 0.5 : 0.05) * draws.normal());
  }
  return network;
}

TEST(PathNetwork, GradientMatchesFiniteDifferencesOnEveryInstructionSet) {
  for (const NetworkShape& shape : shapes) {
    const Batch batch(shape);
    PathNetwork network = random_network(shape, batch);
    std::vector<double> expected;
    for (float& parameter : network.parameters()) {
      const float kept = parameter;
      parameter = kept + 0.01F;
      const double above = network.loss(batch.view());
      parameter = kept - 0.01F;
      expected.push_back((above - network.loss(batch.view())) / 0.02);
      parameter = kept;
    }
    support::for_each_target([&] {
      network.loss_and_gradient(batch.view());
      for (std::size_t n = 0; n < expected.size(); ++n)
        ASSERT_NEAR(network.gradient()[n], expected[n], 0.03 + 0.005 * std::abs(expected[n])) << n;
    });
  }
}

TEST(PathNetwork, AnEvenOneGivesAPathAndItsMirrorImageTheSameValue) {
  Batch batch(shapes[1]);
  PathNetwork network = random_network(shapes[1], batch);
  const double loss = network.loss(batch.view());
  for (std::size_t c = 0; c < column_block; ++c) batch.inputs[2][c] *= -1.0F;
  EXPECT_NEAR(network.loss(batch.view()), loss, 1e-3);
}

TEST(PathNetwork, StepsLowerTheLossAndKeepTheFrequenciesPositive) {
  const Batch batch(shapes[0]);
  support::for_each_target([&] {
    PathNetwork network = random_network(shapes[0], batch);
    const double first = network.loss(batch.view());
    for (int n = 0; n < 50; ++n) {
      network.loss_and_gradient(batch.view());
      network.step(0.01F);
    }
    EXPECT_LT(network.loss(batch.view()), first);
    for (std::size_t k = 0; k < shapes[0].neurons; ++k) EXPECT_LT(network.weight(k, 3).real(), 0.0);
  });
}

TEST(PaperRecipe, ComplexFrequenciesFitAnOscillatingWeightBetterThanRealOnes) {
  const Options options;
  Executor executor(options);
  const Region region{.low = {-3.0, 0.0, 0.0}, .high = {3.0, 0.0, 0.0}, .beta = {1.0, 1.5}};
  const Scenes scenes(make_study({.potential = "(0.1 + 0.6*i)*x^2"}, options, executor), region);
  const auto loss = [&](bool complex_frequencies) {
    Draws draws({});
    const PaperSettings settings{4, 4096, 1024, 1024, 400, 0.25, complex_frequencies};
    return std::ranges::min(fit_paper(scenes, region, settings, draws).losses);
  };
  EXPECT_LT(loss(true), 0.2 * loss(false));
}

TEST(DominantRange, ReachesFromABarrierAndFromASlopeIntoTheWells) {
  const Options options;
  Executor executor(options);
  const Scene scene{Setting::Zero(), make_study({.potential = "0.05*x^4 - x^2"}, options, executor)};
  Draws draws({});
  const DominantRange range(scene, {.low = {-6.0, 0.0, 0.0}, .high = {6.0, 0.0, 0.0}, .beta = {3.0, 3.0}},
                            draws);
  EXPECT_LT(range.around(0, 0.0, 0.0).low, -2.0);
  EXPECT_GT(range.around(0, 0.0, 0.0).high, 2.0);
  EXPECT_LT(range.around(0, 6.0, 6.0).low, 3.5);
  EXPECT_LT(range.around(0, 3.0, 3.0).high, 6.0);
}

}  // namespace
}  // namespace pathsum::expansion
