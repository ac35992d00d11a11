#include "pathsum/feynmann.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <complex>
#include <numeric>
#include <vector>

#include "nn/learner.hpp"
#include "pathsum/problem.hpp"

namespace pathsum {
namespace {

std::vector<double> noise(std::uint64_t seed, std::size_t count) {
  const std::vector<float> values = normals({.seed = seed}, count);
  return {values.begin(), values.end()};
}

TEST(Feynmann, FollowsItsEquation) {
  Feynmann<double> network({.outputs = 2,
                            .width = 1,
                            .depth = 1,
                            .num_paths = 2,
                            .action_width = 1,
                            .phase_scale = 1.5,
                            .complex_outputs = true});
  const std::vector<double> action{0.7, 0.1, -1.2, 0.3, 0.9, -0.4, 0.2, 0.5};
  const std::vector<double> block{1.0, 0.2, -0.5, 0.6, 0.3, -0.1, 0.8, 0.4, -0.15, 0.3, -0.6};
  const std::vector<double> readout{1.1, -0.7, 0.05, -0.02};
  ASSERT_EQ(network.parameters().size(), action.size() + block.size() + readout.size());
  auto to = network.parameters().begin();
  for (const auto& part : {action, block, readout}) to = std::ranges::copy(part, to).out;

  using Complex = std::complex<double>;
  const double x = 0.8;
  const double hidden = std::tanh(-1.2 * std::tanh(0.7 * x + 0.1) + 0.3);
  const double gate = std::exp(0.3) / (std::exp(0.3) + std::exp(-0.6));
  const Complex u =
      std::polar(gate, 1.5 * (0.9 * hidden + 0.2)) * (Complex(1.0, 0.3) * x + Complex(0.2, -0.1)) +
      std::polar(1 - gate, 1.5 * (0.5 - 0.4 * hidden)) * (Complex(-0.5, 0.8) * x + Complex(0.6, 0.4));
  ASSERT_GT(std::abs(u), 0.15);
  const Complex expected = Complex(1.1, -0.7) * (std::abs(u) - 0.15) * u / std::abs(u) + Complex(0.05, -0.02);
  const std::vector<double> found = network.forward(std::vector{x});
  EXPECT_NEAR(found[0], expected.real(), 1e-10);
  EXPECT_NEAR(found[1], expected.imag(), 1e-10);
}

TEST(Feynmann, BackwardMatchesFiniteDifferencesOnARaggedBatch) {
  Feynmann<double> network({.inputs = 3, .outputs = 2, .width = 4, .depth = 2, .action_width = 3}, 7);
  std::vector<double> inputs = noise(1, 3 * 70);
  const std::vector<double> weights = noise(2, 2 * 70);
  const auto difference = [&](double& variable) {
    double change = 0.0;
    for (const double sign : {1.0, -1.0}) {
      variable += sign * 1e-6;
      change +=
          sign * std::inner_product(weights.begin(), weights.end(), network.forward(inputs).begin(), 0.0);
      variable -= sign * 1e-6;
    }
    return change / 2e-6;
  };
  const auto gradient = network.backward(inputs, weights);
  for (std::size_t p = 0; p < gradient.by_parameters.size(); ++p) {
    ASSERT_NEAR(gradient.by_parameters[p], difference(network.parameters()[p]), 1e-6) << p;
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    ASSERT_NEAR(gradient.by_inputs[i], difference(inputs[i]), 1e-6) << i;
}

TEST(Feynmann, IsFiniteWhereTheLatentVanishes) {
  Feynmann<float> network({.width = 4});
  std::ranges::fill(network.parameters(), 0.0F);
  const std::vector<float> one{1.0F};
  EXPECT_EQ(network.forward(one)[0], 0.0F);
  for (const float derivative : network.backward(one, one).by_parameters)
    ASSERT_TRUE(std::isfinite(derivative));
}

TEST(Feynmann, FixedGatesAreNoParameters) {
  EXPECT_EQ(Feynmann<float>({.depth = 2, .num_paths = 5}).parameters().size(),
            Feynmann<float>({.depth = 2, .num_paths = 5, .fixed_gates = true}).parameters().size() + 10);
}

TEST(Feynmann, RefusesBadSizes) {
  EXPECT_THROW(Feynmann<float>({.width = 0}), InputError);
  EXPECT_THROW(Feynmann<float>({.num_paths = -1}), InputError);
  EXPECT_THROW(Feynmann<float>({.width = 1024, .depth = 32}), InputError);
  EXPECT_THROW(Feynmann<float>({.phase_scale = NAN}), InputError);
  EXPECT_THROW(Feynmann<float>({.outputs = 3, .complex_outputs = true}), InputError);
  const Feynmann<float> network({.inputs = 2});
  EXPECT_THROW((void)network.forward(std::vector<float>(3)), InputError);
  EXPECT_THROW((void)network.backward(std::vector<float>(4), std::vector<float>(3)), InputError);
  EXPECT_TRUE(network.forward({}).empty());
}

TEST(Optimiser, TakesAdamsStepsOnEveryInstructionSet) {
  const Options options;
  Executor executor(options);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    Optimiser optimiser(column_block, {});
    std::vector<float> parameters(column_block);
    Buffer<float> shares(2, column_block);
    double mean = 0.0;
    double mean_square = 0.0;
    double expected = 0.0;
    for (int step = 1; step <= 5; ++step) {
      const double gradient = std::sin(step);
      shares.fill(static_cast<float>(gradient / 2));
      optimiser.step(parameters.data(), shares, 0.1F, executor);
      mean += 0.1 * (gradient - mean);
      mean_square += 0.01 * (gradient * gradient - mean_square);
      expected -=
          0.1 * mean / (1 - std::pow(0.9, step)) / std::sqrt(mean_square / (1 - std::pow(0.99, step)));
    }
    EXPECT_NEAR(parameters.back(), expected, 1e-5) << hwy::TargetName(target);
    EXPECT_EQ(shares[1][0], 0.0F);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace pathsum
