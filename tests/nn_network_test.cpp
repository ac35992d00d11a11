#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "nn/network.hpp"

namespace pathsum {
namespace {

constexpr std::size_t columns = 128;

template <class T>
std::vector<T> noise(std::uint64_t label, std::size_t count) {
  const std::vector<float> values = normals(RandomKey{}.branch(label), count);
  return {values.begin(), values.end()};
}

/// A network with random parameters, inputs and output weights; the loss is sum(out * weights).
template <class T>
struct Bench {
  explicit Bench(const Architecture& architecture)
      : shape(architecture),
        network(make_network<T>(shape)),
        steps(shape.family == Family::lstm ? 4 : 1),
        parameters(network->parameter_count()),
        inputs(noise<T>(1, steps * shape.inputs * columns)),
        weights(noise<T>(2, steps * shape.outputs * columns)),
        outputs(weights.size()) {
    network->initialise(parameters, {}, T{1});
    const std::vector<T> shifts = noise<T>(3, parameters.size());
    for (std::size_t p = 0; p < shifts.size(); ++p) parameters[p] += T{0.2F} * shifts[p];
  }

  double loss(GradientSink<T> sink = {}) {
    network->begin_sequence();
    for (std::size_t t = 0; t < steps; ++t) {
      const std::size_t first = t * shape.outputs * columns;
      network->forward(parameters.data(), {&inputs[t * shape.inputs * columns], columns},
                       {&outputs[first], columns}, columns);
      if (sink.data) network->backward(parameters.data(), {&weights[first], columns}, sink);
    }
    network->end_sequence(parameters.data(), sink);
    return std::inner_product(outputs.begin(), outputs.end(), weights.begin(), 0.0);
  }

  std::vector<T> gradient(std::size_t lanes = 1) {
    std::vector<T> sums(parameters.size() * lanes);
    loss({sums.data(), lanes});
    return sums;
  }

  double finite_difference(T& variable) {
    const T centre = variable;
    const T step = 1e-6;
    variable = centre + step;
    const double above = loss();
    variable = centre - step;
    const double below = loss();
    variable = centre;
    return (above - below) / (2 * step);
  }

  Architecture shape;
  std::unique_ptr<Network<T>> network;
  std::size_t steps;
  std::vector<T> parameters;
  std::vector<T> inputs;
  std::vector<T> weights;
  std::vector<T> outputs;
};

template <class A, class B>
void expect_close(const std::vector<A>& found, const std::vector<B>& expected, double tolerance) {
  ASSERT_EQ(found.size(), expected.size());
  double peak = 0.0;
  for (const double value : expected) peak = std::max(peak, std::abs(value));
  for (std::size_t i = 0; i < found.size(); ++i) ASSERT_NEAR(found[i], expected[i], tolerance * peak) << i;
}

struct Case {
  std::string name;
  Architecture shape;
};

Architecture feynmann(std::size_t inputs, std::size_t outputs, std::size_t width, std::size_t depth) {
  return {Family::feynmann, inputs, outputs, width, depth, 3, 5, 1.7};
}

std::vector<Case> cases() {
  std::vector<Case> all{{"mlp", {Family::mlp, 3, 2, 19, 2}},   {"wide_mlp", {Family::mlp, 83, 1, 13, 1}},
                        {"lstm", {Family::lstm, 3, 2, 14}},    {"feynmann", feynmann(2, 3, 17, 2)},
                        {"many_inputs", feynmann(7, 1, 3, 3)}, {"fixed_gates", feynmann(2, 1, 4, 2)},
                        {"complex", feynmann(2, 4, 5, 2)},     {"rounded", feynmann(3, 1, 6, 2)}};
  all[5].shape.fixed_gates = true;
  all[6].shape.complex_readout = true;
  all[7].shape.rounding = 0.7;
  return all;
}

class EveryNetwork : public testing::TestWithParam<Case> {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(EveryNetwork, ParameterGradientMatchesFiniteDifferences) {
  Bench<double> bench(GetParam().shape);
  std::vector<double> expected;
  expected.reserve(bench.parameters.size());
  for (double& parameter : bench.parameters) expected.push_back(bench.finite_difference(parameter));
  expect_close(bench.gradient(), expected, 1e-7);
}

TEST_P(EveryNetwork, JacobianLaneIsTheGradientOfItsOwnColumns) {
  for (const std::size_t lanes : {column_block, columns}) {
    constexpr std::size_t lane = 37;
    Bench<double> bench(GetParam().shape);
    const std::vector<double> jacobian = bench.gradient(lanes);
    std::vector<double> found(bench.parameters.size());
    for (std::size_t p = 0; p < found.size(); ++p) found[p] = jacobian[p * lanes + lane];
    for (std::size_t i = 0; i < bench.weights.size(); ++i) {
      if (i % lanes != lane) bench.weights[i] = 0.0;
    }
    expect_close(found, bench.gradient(), 1e-12);
  }
}

TEST_P(EveryNetwork, EveryInstructionSetAgreesWithThePortableOneInBothPrecisions) {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  Bench<double> portable(GetParam().shape);
  Bench<double> doubles(GetParam().shape);
  Bench<float> floats(GetParam().shape);
  hwy::SetSupportedTargetsForTest(targets.back());
  const std::vector<double> expected = portable.gradient();
  for (const std::int64_t target : targets) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    expect_close(doubles.gradient(), expected, 1e-11);
    expect_close(doubles.outputs, portable.outputs, 1e-11);
    expect_close(floats.gradient(), expected, 2e-4);
    expect_close(floats.outputs, portable.outputs, 2e-4);
  }
}

TEST_P(EveryNetwork, StartsAsZeroWithoutGainAndEndsWithItsOutputBiases) {
  Bench<double> bench(GetParam().shape);
  bench.network->initialise(bench.parameters, {}, 0.0);
  bench.parameters.back() = 2.5;
  bench.loss();
  for (std::size_t i = 0; i < bench.outputs.size(); ++i) {
    const bool is_last_row = (i / columns + 1) % bench.shape.outputs == 0;
    ASSERT_EQ(bench.outputs[i], is_last_row ? 2.5 : 0.0);
  }
}

INSTANTIATE_TEST_SUITE_P(Networks, EveryNetwork, testing::ValuesIn(cases()),
                         [](const auto& tested) { return tested.param.name; });

TEST(Feedforward, InputGradientMatchesFiniteDifferences) {
  for (const auto& [name, shape] : cases()) {
    if (shape.family == Family::lstm) continue;
    SCOPED_TRACE(name);
    Bench<double> bench(shape);
    const auto network = make_feedforward<double>(shape);
    std::vector<double> by_input(bench.inputs.size());
    network->forward(bench.parameters.data(), {bench.inputs.data(), columns}, {bench.outputs.data(), columns},
                     columns);
    network->differentiate(bench.parameters.data(), {bench.weights.data(), columns}, {},
                           {by_input.data(), columns});
    for (std::size_t i = 0; i < by_input.size(); i += 29) {
      ASSERT_NEAR(by_input[i], bench.finite_difference(bench.inputs[i]), 1e-6) << i;
    }
  }
}

TEST(Lstm, RemembersWithinASequenceAndForgetsBetweenThem) {
  Bench<double> bench({Family::lstm, 1, 1, 8});
  const double first = bench.loss();
  const std::vector<double> before = bench.outputs;
  EXPECT_EQ(bench.loss(), first);
  bench.inputs[0] += 1.0;
  bench.loss();
  EXPECT_NE(bench.outputs[3 * columns], before[3 * columns]);
  EXPECT_EQ(bench.outputs[3 * columns + 1], before[3 * columns + 1]);
}

}  // namespace
}  // namespace pathsum
