#pragma once

#include <cmath>
#include <numbers>

/// Closed forms for H = (p^2 + w^2 u^2) / 2, stable from w t = 0 to far beyond overflow of sinh.
namespace pathsum::oscillator {

/// ln(sinh(x) / x)
inline double log_sinhc(double x) {
  return x < 1e-4 ? x * x / 6.0 : x + std::log(-std::expm1(-2.0 * x) / (2.0 * x));
}

/// K(b, a; t) = exp(log_norm - spring (a - b)^2 / 2 - trap (a^2 + b^2) / 2)
struct Link {
  double log_norm;
  double spring;  ///< w / sinh(w t)
  double trap;    ///< w tanh(w t / 2)

  Link(double frequency, double time)
      : log_norm(-0.5 * (std::log(2.0 * std::numbers::pi * time) + log_sinhc(frequency * time))),
        spring(std::exp(-log_sinhc(frequency * time)) / time),
        trap(frequency * std::tanh(0.5 * frequency * time)) {}

  [[nodiscard]] double action(double a, double b) const {
    return 0.5 * (spring * (a - b) * (a - b) + trap * (a * a + b * b));
  }
};

/// A point between two others is normal, with mean from_previous * a + from_end * b.
struct BridgeStep {
  double from_previous;
  double from_end;
  double width;

  BridgeStep(const Link& behind, const Link& ahead) {
    const double precision = behind.spring + behind.trap + ahead.spring + ahead.trap;
    from_previous = behind.spring / precision;
    from_end = ahead.spring / precision;
    width = 1.0 / std::sqrt(precision);
  }
};

inline double thermal_variance(double frequency, double beta) {
  return 0.5 / (frequency * std::tanh(0.5 * beta * frequency));
}

inline double log_partition(double frequency, double beta) {
  return -log_sinhc(0.5 * beta * frequency) - std::log(beta * frequency);
}

/// The variance of a path pinned at both ends, averaged over its time.
inline double pinned_variance(double frequency, double time) {
  const double x = frequency * time;
  return x < 1e-3 ? time / 6.0 : time * (x / std::tanh(x) - 1.0) / (2.0 * x * x);
}

/// The frequency whose thermal variance is this.
inline double frequency_for_variance(double variance, double beta) {
  double frequency = std::max(0.5 / variance, 1.0 / std::sqrt(beta * variance));
  for (int i = 0; i < 40; ++i) frequency *= std::sqrt(thermal_variance(frequency, beta) / variance);
  return frequency;
}

/// The frequency at which the force has this thermal variance.
inline double frequency_for_force_variance(double variance, double beta) {
  double frequency = std::min(std::cbrt(2.0 * variance), std::sqrt(beta * variance)) + 1e-100;
  for (int i = 0; i < 8; ++i)
    frequency *= std::pow(
        (variance + 1e-250) / (std::pow(frequency, 4) * thermal_variance(frequency, beta) + 1e-250), 0.4);
  return frequency;
}

}  // namespace pathsum::oscillator
