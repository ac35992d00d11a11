#pragma once

#include <array>
#include <span>

#include "expansion/probe.hpp"
#include "lanes/rows.hpp"

namespace pathsum::expansion {

/// The exponents of the reduced time and of each parameter in one product.
using Power = std::array<int, 1 + max_parameters>;

/// Every product within these degrees, by rising total degree.
std::vector<Power> powers_up_to(int time_degree, Index parameters, int parameter_degree);
double value_of(const Power& power, double reduced_time, const Setting& setting);
/// The coefficients that best give `values`, whose rows belong to the rows of `products`.
Matrix fit_polynomial(const Matrix& products, const Matrix& values);

/// The functions that an exponent is a sum of: each quadratic monomial of the variables times each
/// power. The variables are (from + to) / 2 and then to - from, centred and scaled, so that swapping the
/// ends or reflecting a coordinate only changes signs.
struct Basis {
  Index dimensions = 1;
  Vector centre;  ///< Per variable. A diagonal form has no to - from.
  Vector scale;
  Interval beta;
  std::vector<Power> powers;
  /// Each neuron has its own coefficients for this many of the first powers.
  Index own_powers = 1;
  /// A sign per variable for each symmetry, one per column. A neuron is the sum of its images.
  Matrix images;

  [[nodiscard]] Index variables() const { return centre.size(); }
  /// 1, then z_i, then z_i z_j for j >= i.
  [[nodiscard]] Index monomials() const { return (variables() + 1) * (variables() + 2) / 2; }
  [[nodiscard]] Index features() const { return std::ssize(powers) * monomials(); }
  [[nodiscard]] Index own_features() const { return own_powers * monomials(); }

  [[nodiscard]] Vector variables_at(const Probe& probe) const;
  [[nodiscard]] Vector powers_at(const Probe& probe) const;
  /// The sign that each image (row) gives each monomial (column).
  [[nodiscard]] Matrix monomial_signs() const;
};

/// A closed form for one window of time:
/// K = exp(level . powers) sum over neurons and images of sign exp((own + shared) . features).
struct GaussianSum {
  Basis basis;
  bool is_complex = false;
  Vector level;          ///< Of ln of the peak of |K|, per power.
  ComplexVector shared;  ///< Per feature.
  ComplexMatrix own;     ///< One column per neuron.
  Vector signs;

  GaussianSum() = default;
  /// With no neurons yet.
  GaussianSum(Basis features, bool has_phase);

  [[nodiscard]] Index neurons() const { return signs.size(); }
  [[nodiscard]] double log_peak(const Probe& probe) const { return level.dot(basis.powers_at(probe)); }
  /// K over its peak.
  [[nodiscard]] ComplexVector relative(std::span<const Probe> probes) const;
  /// The same for a sampled K.
  [[nodiscard]] Complex relative(const Sample& sample) const {
    return std::exp(sample.log_kernel - log_peak(sample.probe));
  }
  /// Leaves K as it is and makes `level` follow its largest value at the ends of the `sites`.
  void find_peak(std::span<const Probe> sites, const std::vector<Setting>& settings);
};

/// The features of some probes, one row each.
class FeatureRows {
 public:
  void fill(const Basis& basis, std::span<const Probe> probes);

  [[nodiscard]] const Buffer<double>& features() const { return features_; }

 private:
  Buffer<double> monomials_;
  Buffer<double> reduced_;
  Buffer<double> powers_;
  Buffer<double> features_;
};

/// Evaluates a sum, which must outlive it, on rows of features. One thread owns it.
class TermEvaluator {
 public:
  explicit TermEvaluator(const GaussianSum& sum);

  void run(const FeatureRows& rows);

  /// The real or imaginary plane of K over its peak.
  [[nodiscard]] const double* total(std::size_t plane) const { return total_[plane]; }
  /// Its terms, in the rows neuron * images + image.
  [[nodiscard]] const Buffer<double>& terms(std::size_t plane) const { return terms_[plane]; }

 private:
  const GaussianSum& sum_;
  std::array<Matrix, 2> own_weights_;  ///< One column per term.
  std::array<Matrix, 2> shared_weights_;
  std::array<Buffer<double>, 2> terms_;
  std::array<Buffer<double>, 2> shared_;
  Buffer<double> total_;
};

/// Probes are evaluated in tiles of this many, whose rows stay in the first-level cache.
inline constexpr std::size_t probe_tile = column_block;

/// The degree of a polynomial that follows an exponent over a window to about this error.
int degree_for(const Interval& beta, double error);

/// Equal ratios of at most 2, over which polynomials follow the powers of 1 / time in K.
std::vector<Interval> time_windows(const Interval& beta);

}  // namespace pathsum::expansion
