#include "expansion/oscillators.hpp"

#include <fmt/format.h>

#include <numbers>

#include "expansion/scatter.hpp"

namespace pathsum::expansion {
namespace {

Complex amplitude_at(const Oscillator& term, const Setting& setting) {
  Complex exponent = 0.0;
  for (Index p = 0; p < max_parameters; ++p)
    exponent += setting[p] * (term.response[2 * p] + setting[p] * term.response[2 * p + 1]);
  return term.amplitude * std::exp(exponent);
}

/// The coefficient of each monomial in the logarithm of a term's kernel, without its amplitude.
ComplexVector exponent_at(const Oscillator& term, const Basis& basis, const Position& length, double beta) {
  const Index d = basis.dimensions;
  const Index variables = basis.variables();
  const auto square_term = [&](Index v) { return 1 + variables + v * variables - v * (v - 1) / 2; };
  ComplexVector coefficients = ComplexVector::Zero(basis.monomials());
  coefficients[0] = -term.energy * beta;
  for (Index i = 0; i < d; ++i) {
    const QuadraticKernel kernel(term.curvature[i] * square(length[i]), term.slope[i] * length[i], beta);
    const double mean_unit = basis.scale[i] / length[i];
    const double step_unit = basis.scale[d + i] / length[i];
    coefficients[0] += kernel.constant - std::log(length[i]);
    coefficients[1 + i] = -2.0 * kernel.pull * mean_unit;
    coefficients[square_term(i)] = -kernel.trap * square(mean_unit);
    coefficients[square_term(d + i)] = -(0.5 * kernel.spring + 0.25 * kernel.trap) * square(step_unit);
  }
  return coefficients;
}

/// The first half of the terms, if each oscillator is the mirror image of its counterpart from the end.
/// A term that is its own image gets half its amplitude.
std::optional<std::vector<Oscillator>> without_images(const std::vector<Oscillator>& terms) {
  std::vector<Oscillator> half;
  for (std::size_t k = 0; 2 * k <= terms.size(); ++k) {
    const std::size_t image = (terms.size() - k) % terms.size();
    Oscillator mirrored = terms[image];
    for (Complex& slope : mirrored.slope) slope = -slope;
    if (mirrored != terms[k]) return std::nullopt;
    if (image == k) mirrored.amplitude *= 0.5;
    half.push_back(mirrored);
  }
  return half;
}

Basis plain_basis(const Region& region, const Interval& beta, bool is_even) {
  const Index d = region.dimensions;
  Basis basis{.dimensions = d,
              .centre = Vector::Zero(2 * d),
              .scale = Vector::Ones(2 * d),
              .beta = beta,
              .powers = powers_up_to(degree_for(beta, 1e-8), 0, 0),
              .images = Matrix::Ones(2 * d, is_even ? 2 : 1)};
  if (is_even) basis.images.col(1) *= -1.0;
  basis.own_powers = std::ssize(basis.powers);
  for (Index i = 0; i < d; ++i) basis.centre[i] = region.centre()[i];
  return basis;
}

}  // namespace

QuadraticKernel::QuadraticKernel(Complex curvature, Complex slope, double time) {
  // The principal root has Re x >= 0, so 1 - exp(-2 x) never crosses the cut of the logarithm.
  const Complex x = std::sqrt(2.0 * curvature) * time;
  const Complex squared = x * x;
  const bool is_small = std::abs(x) < 0.02;
  const Complex log_sinhc = is_small ? squared * (1.0 / 6.0 - squared / 180.0)
                                     : x + std::log(1.0 - std::exp(-2.0 * x)) - std::log(2.0 * x);
  // (1 - tanh(x / 2) / (x / 2)) / x^2
  const Complex lag = is_small ? 1.0 / 12.0 - squared * (1.0 / 120.0 - squared * (17.0 / 20160.0))
                               : (1.0 - 2.0 * std::tanh(0.5 * x) / x) / squared;
  const Complex exposure = is_small ? 0.5 * time * (1.0 - lag * squared) : time * std::tanh(0.5 * x) / x;
  constant =
      0.5 * (slope * slope * lag * time * square(time) - std::log(2.0 * std::numbers::pi * time) - log_sinhc);
  spring = std::exp(-log_sinhc) / time;
  trap = 2.0 * curvature * exposure;
  pull = slope * exposure;
}

std::vector<Power> OscillatorSum::floor_powers(Index parameters) {
  return powers_up_to(0, parameters, parameters == 1 ? 6 : 3);
}

double OscillatorSum::floor_at(Index parameters, const Setting& setting) const {
  double energy = 0.0;
  Index n = 0;
  for (const Power& power : floor_powers(parameters)) energy += floor[n++] * value_of(power, 0.0, setting);
  return energy;
}

std::vector<GaussianSum> OscillatorSum::windows(const Region& region, const Position& length,
                                                const Setting& setting) const {
  const double energy = floor_at(region.parameters, setting);
  const std::vector<Probe> sites = diagonal_sites(region);
  const std::optional<std::vector<Oscillator>> half = without_images(terms);
  const std::vector<Oscillator>& neurons = half ? *half : terms;
  std::vector<GaussianSum> sums;
  for (const Interval& window : time_windows(region.beta)) {
    GaussianSum& sum = sums.emplace_back(plain_basis(region, window, half.has_value()), is_complex);
    const Basis& basis = sum.basis;
    const Index count = basis.own_powers;
    Vector times(count);
    Matrix products(count, count);
    for (Index n = 0; n < count; ++n) {
      const double angle = std::numbers::pi * (static_cast<double>(n) + 0.5) / static_cast<double>(count);
      times[n] = middle(window) + half_width(window) * std::cos(angle);
      products.row(n) = basis.powers_at({.beta = times[n]});
    }
    const Matrix interpolation = fit_polynomial(products, Matrix::Identity(count, count)).transpose();

    sum.level[0] = -energy * middle(window);
    if (count > 1) sum.level[1] = -energy * half_width(window);
    sum.own.resize(basis.features(), std::ssize(neurons));
    sum.signs.resize(std::ssize(neurons));
    ComplexMatrix exponents(basis.monomials(), count);
    for (Index k = 0; k < sum.neurons(); ++k) {
      for (Index n = 0; n < count; ++n) exponents.col(n) = exponent_at(neurons[k], basis, length, times[n]);
      sum.own.col(k) = exponents.lazyProduct(interpolation).reshaped();
      const Complex amplitude = amplitude_at(neurons[k], setting);
      sum.signs[k] = amplitude.real() < 0.0 ? -1.0 : 1.0;
      sum.own(0, k) += std::log(sum.signs[k] * amplitude + 1e-300);
    }
    sum.find_peak(sites, {Setting::Zero()});
  }
  return sums;
}

std::string OscillatorSum::table(const Region& region, const Position& length, const Setting& setting) const {
  const auto heading = [&](const std::string& name) {
    return is_complex ? name + "," + name + "_imag" : name;
  };
  const auto cell = [&](Complex value) {
    return is_complex ? fmt::format("{},{}", value.real(), value.imag()) : fmt::format("{}", value.real());
  };
  std::string text = heading("amplitude") + "," + heading("energy");
  for (Index i = 0; i < region.dimensions; ++i) {
    const std::string axis = region.dimensions == 1 ? "" : std::to_string(i + 1);
    text += fmt::format(",length{},{},{}", axis, heading("frequency" + axis), heading("shift" + axis));
  }
  for (const Oscillator& term : terms) {
    Complex energy = term.energy + floor_at(region.parameters, setting);
    std::string axes;
    for (Index i = 0; i < region.dimensions; ++i) {
      const Complex shift = term.curvature[i] == 0.0 ? 0.0 : -0.5 * term.slope[i] / term.curvature[i];
      energy += 0.5 * term.slope[i] * shift;
      axes += fmt::format(",{},{},{}", length[i], cell(std::sqrt(2.0 * term.curvature[i]) * length[i]),
                          cell(shift + region.centre()[i]));
    }
    text += "\n" + cell(amplitude_at(term, setting)) + "," + cell(energy) + axes;
  }
  return text + "\n";
}

}  // namespace pathsum::expansion
