// FeynmaNN against an MLP of equal parameter count and one of equal training time: the table in
// docs/feynmann.md. usage: feynmann_accuracy [STEPS]
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <ctime>
#include <functional>
#include <numbers>
#include <string>
#include <vector>

#include "nn/network.hpp"
#include "pathsum/fit.hpp"

namespace pathsum {
namespace {

constexpr std::size_t rows = 8000;
constexpr std::size_t seeds = 3;

/// Inputs are uniform in [-1, 1].
using Function = std::function<std::vector<double>(const double*)>;

struct Target {
  std::string name;
  std::size_t inputs;
  Function function;
  FitOptions options;
};

std::vector<double> two_sources(const double* x) {
  return {std::cos(14 * std::hypot(x[0] - 0.4, x[1] + 1.2)) +
          std::cos(17 * std::hypot(x[0] + 0.5, x[1] + 1.3))};
}

/// The harmonic oscillator's K(x, 1; t) in real time, for |x| <= 4 and t from 0.6 to 2.4.
std::vector<double> propagator(const double* x) {
  const double to = 4 * x[0];
  const double time = 1.5 + 0.9 * x[1];
  const double phase =
      ((to * to + 1) * std::cos(time) - 2 * to) / (2 * std::sin(time)) - std::numbers::pi / 4;
  const std::complex<double> kernel = std::polar(1 / std::sqrt(2 * std::numbers::pi * std::sin(time)), phase);
  return {kernel.real(), kernel.imag()};
}

std::vector<double> smooth(const double* x) {
  return {std::exp(x[0] * x[1]) / (1 + x[2] * x[2]) + std::tanh(2 * x[3] - x[0])};
}

/// A bent triatomic molecule in eV: two Morse bonds, a bend, and a repulsion between the outer atoms.
std::vector<double> triatomic(const double* x) {
  const double first = 1.1 + 0.4 * x[0];
  const double second = 1.1 + 0.4 * x[1];
  const double cosine = std::cos(1.85 + 0.8 * x[2]);
  const double across = std::sqrt(first * first + second * second - 2 * first * second * cosine);
  const auto morse = [](double r) { return 5.0 * std::pow(1 - std::exp(-2.2 * (r - 0.96)), 2); };
  return {morse(first) + morse(second) + 2.2 * std::pow(cosine + 0.25, 2) + 60 * std::exp(-4 * across)};
}

Samples sample(const Target& target, std::uint64_t seed) {
  Samples samples;
  for (const float u : uniforms({.seed = seed}, rows * target.inputs))
    samples.inputs.push_back(2.0 * u - 1.0);
  for (std::size_t row = 0; row < rows; ++row) {
    for (const double y : target.function(&samples.inputs[row * target.inputs])) samples.outputs.push_back(y);
  }
  for (std::size_t i = 0; i < target.inputs; ++i) samples.input_names.push_back(fmt::format("x{}", i));
  for (std::size_t o = 0; o < samples.outputs.size() / rows; ++o) {
    samples.output_names.push_back(fmt::format("y{}", o));
  }
  return samples;
}

struct Trials {
  std::vector<double> errors;
  double cpu_seconds = 0.0;
  std::size_t parameters = 0;

  [[nodiscard]] std::string cell() const {
    return fmt::format("{:.1e} ({:.1e} to {:.1e}), {:.1f} s", errors[seeds / 2], errors.front(),
                       errors.back(), cpu_seconds);
  }
};

Trials try_seeds(const Target& target, const FitOptions& fit_options, std::size_t count = seeds) {
  Trials trials;
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    const Samples samples = sample(target, seed);
    const std::clock_t start = std::clock();
    const Regressor regressor = fit(samples, fit_options, {.seed = seed, .threads = 1});
    trials.cpu_seconds +=
        static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / static_cast<double>(count);
    trials.errors.push_back(regressor.training().test_rmse.value_or(NAN));
    trials.parameters = regressor.parameter_count();
  }
  std::ranges::sort(trials.errors);
  return trials;
}

int mlp_width_with(std::size_t parameters, std::size_t inputs) {
  Architecture shape{.inputs = inputs, .depth = 3};
  while (make_network<float>(shape)->parameter_count() < parameters) ++shape.width;
  return static_cast<int>(shape.width);
}

void compare(const Target& target, int steps) {
  FitOptions options = target.options;
  options.steps = steps;
  const Trials feynmann = try_seeds(target, options);

  options.network = NetworkKind::mlp;
  const double default_mlp_seconds = try_seeds(target, options, 1).cpu_seconds;
  FitOptions longer = options;
  longer.steps = static_cast<int>(steps * feynmann.cpu_seconds / default_mlp_seconds);
  options.width = mlp_width_with(feynmann.parameters, target.inputs);
  fmt::print("| {} | {} | {} | {} |\n", target.name, feynmann.cell(), try_seeds(target, options).cell(),
             try_seeds(target, longer).cell());
  std::fflush(stdout);
}

}  // namespace
}  // namespace pathsum

int main(int argc, char** argv) {
  using namespace pathsum;
  const std::vector<Target> targets{
      {"oscillatory", 2, two_sources},
      {"complex", 2, propagator, {.is_complex = true}},
      {"smooth", 4, smooth},
      {"molecular, no trend", 3, triatomic, {.is_surface = true, .trend_degree = 0}},
      {"molecular", 3, triatomic, {.is_surface = true}}};
  fmt::print("| target | FeynmaNN | MLP, equal parameters | MLP, equal time |\n|---|---|---|---|\n");
  for (const Target& target : targets) compare(target, argc > 1 ? std::stoi(argv[1]) : 2000);
}
