#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pathsum/options.hpp"
#include "pathsum/problem.hpp"

namespace pathsum {

struct Estimate {
  double value = 0.0;
  /// Set for a complex potential. For a logarithm it is the phase, in (-pi, pi].
  std::optional<double> imag;
  double statistical = 0.0;
  double systematic = 0.0;

  /// One standard deviation, all sources together.
  [[nodiscard]] double error() const { return std::hypot(statistical, systematic); }
  [[nodiscard]] std::complex<double> number() const { return {value, imag.value_or(0.0)}; }
};

/// The normalised marginal density of one coordinate.
struct Density {
  std::vector<double> x;
  std::vector<double> value;
  std::vector<double> imag;  ///< Empty for a real potential.
  std::vector<double> error;
};

struct Observable {
  std::string formula;
  Estimate mean;
};

/// The generator's logarithm after some of its paths.
struct Checkmark {
  double paths = 0.0;
  double value = 0.0;
  double error = 0.0;
};

enum class Status : std::uint8_t {
  ok,          ///< The tolerance is met.
  metastable,  ///< Strictly the quantity does not exist, but escape from the well is negligible.
  unreliable,  ///< The tolerance was missed or the error bar can't be trusted: see the warnings.
};

std::string_view name_of(Status status);

/// One method's answer at one point or temperature. Fields that do not apply are unset.
struct Result {
  Method method = Method::automatic;  ///< Stays automatic for a fit, which is no method's.
  Status status = Status::ok;
  std::vector<std::string> warnings;
  double seconds = 0.0;

  std::optional<KernelPoint> point;
  std::optional<Estimate> log_kernel;
  std::optional<Estimate> kernel;  ///< Unset where a double can't hold it.

  std::optional<double> beta;
  std::optional<double> temperature;
  std::optional<Estimate> log_z;
  std::optional<Estimate> free_energy;
  std::optional<Estimate> energy;
  std::optional<Estimate> kinetic_energy;
  std::optional<Estimate> entropy;
  std::optional<Estimate> heat_capacity;

  std::optional<Estimate> gap;
  std::vector<Estimate> levels;

  std::vector<Density> density;
  std::vector<Observable> observables;

  /// The generator's mean log weight: a lower bound on the logarithm.
  std::optional<Estimate> variational_bound;
  /// Effective sample size over paths.
  std::optional<double> effective_fraction;
  std::optional<std::int64_t> paths;
  std::optional<int> slices;
  /// The beta at which `ground` found the excited states to be negligible.
  std::optional<double> projection_beta;
  /// The grid's points per coordinate.
  std::vector<int> grid_points;
  /// Oscillators in the expansion.
  std::optional<int> neurons;

  /// From `train`: the largest error of K over its peak, on fresh estimates.
  std::optional<Estimate> validation_error;
  /// The paper's E_rel on its test paths. It is not an error bar for K.
  std::optional<double> relative_sum_error;
  /// From `fit`; test_rmse also accompanies every result on a fitted surface.
  std::optional<double> train_rmse;
  std::optional<double> test_rmse;
  std::vector<double> loss_history;

  std::vector<Checkmark> convergence;
  /// With Options::keeps_sample_paths: the first coordinate of a few paths, at evenly spaced times.
  std::vector<std::vector<double>> sample_paths;
};

}  // namespace pathsum
