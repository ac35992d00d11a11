#pragma once

#include "expansion/accuracy.hpp"
#include "expansion/oscillators.hpp"

namespace pathsum::expansion {

/// Sums of Gaussians for windows of time that follow each other.
using Windows = std::vector<GaussianSum>;

std::size_t window_of(const Windows& windows, double beta);

/// Many points as the public interface holds them.
struct PointList {
  std::span<const double> from;
  std::span<const double> to;
  std::span<const double> beta;
  Setting setting = Setting::Zero();

  [[nodiscard]] Probe probe(std::size_t point, Index dimensions) const {
    Probe found{.beta = beta[point], .setting = setting};
    for (Index i = 0; i < dimensions; ++i) {
      found.from[i] = from[point * dimensions + i];
      found.to[i] = to[point * dimensions + i];
    }
    return found;
  }
};

/// K at every point. `imag` may be empty.
void evaluate(const Windows& windows, const PointList& points, std::span<double> real, std::span<double> imag,
              const Options& options);

/// K = relative * exp(log_scale), with an error in the same scale. The logarithm is left out where K is
/// within two error bars of zero, and K where a double can't hold it.
Result kernel_result(Complex relative, double error, double log_scale, bool is_complex);

/// CSV with one row per Gaussian, images included, at one setting.
std::string gaussian_table(const Windows& windows, const Setting& setting);

/// What either recipe trains.
struct Expansion {
  Region region;
  /// x = length * u at the masses of the training, for which `accuracy` holds.
  Position length = Position::Zero();
  Accuracy accuracy;
  /// The default recipe's result, or else the paper's.
  Windows windows;
  std::optional<OscillatorSum> oscillators;

  [[nodiscard]] int neurons() const;
  [[nodiscard]] Windows windows_at(const Position& at_length, const Setting& setting) const {
    return oscillators ? oscillators->windows(region, at_length, setting) : windows;
  }
};

}  // namespace pathsum::expansion
