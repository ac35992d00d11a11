#pragma once

#include <array>
#include <string>

#include "expansion/gaussian_sum.hpp"

namespace pathsum::expansion {

/// The kernel of H = p^2 / 2 + curvature u^2 + slope u is
/// exp(constant - spring (a - b)^2 / 2 - trap (a^2 + b^2) / 2 - pull (a + b)).
/// It is smooth through zero curvature, and the root in its prefactor is continuous in time.
struct QuadraticKernel {
  Complex constant;
  Complex spring;
  Complex trap;
  Complex pull;

  QuadraticKernel(Complex curvature, Complex slope, double time);
};

/// A neuron of the published network. Its value on a path is amplitude exp(-integral of U) with
/// U = energy + sum_i (curvature_i y_i^2 + slope_i y_i), where y is x less the region's centre.
struct Oscillator {
  Complex amplitude;
  Complex energy;
  std::array<Complex, 3> curvature{};
  std::array<Complex, 3> slope{};
  /// The amplitude is multiplied by exp(sum_j response_2j p_j + response_2j+1 p_j^2) for the setting p.
  std::array<Complex, 2 * max_parameters> response{};

  bool operator==(const Oscillator&) const = default;
};

/// The published closed form. It knows nothing of the mass, so it serves any.
struct OscillatorSum {
  bool is_complex = false;
  /// The free particle comes first.
  std::vector<Oscillator> terms;
  /// An energy that is added to every term's: the coefficients of `floor_powers`.
  Vector floor;

  static std::vector<Power> floor_powers(Index parameters);
  [[nodiscard]] double floor_at(Index parameters, const Setting& setting) const;

  /// The same function, to about eight digits, in the form that evaluates fast. x = length * u.
  [[nodiscard]] std::vector<GaussianSum> windows(const Region& region, const Position& length,
                                                 const Setting& setting) const;
  /// CSV with one row per term.
  [[nodiscard]] std::string table(const Region& region, const Position& length, const Setting& setting) const;
};

}  // namespace pathsum::expansion
