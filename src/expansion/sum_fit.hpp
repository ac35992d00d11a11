#pragma once

#include "exec/executor.hpp"
#include "expansion/gaussian_sum.hpp"

namespace pathsum::expansion {

/// A sample and the miss, over the peak, that counts as one standard deviation. That is the precision
/// that was asked for: the measured one rises with the estimate, and as a weight would bias the fit.
struct Target {
  Sample sample;
  double noise = 1.0;
};

/// Weighted least squares of a sum's coefficients, by Levenberg and Marquardt's method with geodesic
/// acceleration. Vectors hold the real plane, and then the imaginary one if the sum is complex.
class SumFit {
 public:
  /// The basis and level of `sum` must stay as they are while this lives.
  SumFit(const GaussianSum& sum, const std::vector<Target>& targets, Executor& executor);

  /// Stops early once steps gain less than `negligible`. Returns chi squared, with the prior's part.
  double refine(GaussianSum& sum, int steps, double negligible) const;
  /// Appends the Gaussian, of several shapes around the largest misses, that explains most of them.
  void add_neuron(GaussianSum& sum, Draws& draws) const;

  /// (sum - target) / noise
  [[nodiscard]] Vector residuals(const GaussianSum& sum) const;
  [[nodiscard]] Matrix jacobian(const GaussianSum& sum) const;
  /// The unknowns are each neuron's coefficients, and then the shared ones of the other powers.
  [[nodiscard]] static GaussianSum moved(GaussianSum sum, const Vector& step);
  [[nodiscard]] static Index unknowns(const GaussianSum& sum);

 private:
  [[nodiscard]] Matrix gram(const Matrix& jacobian) const;
  [[nodiscard]] ComplexVector as_complex(const Vector& planes) const;

  std::vector<Probe> probes_;
  Index count_;
  FeatureRows rows_;
  ComplexVector values_;
  Vector weights_;
  Executor& executor_;
};

}  // namespace pathsum::expansion
