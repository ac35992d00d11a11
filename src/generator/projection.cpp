#include "generator/projection.hpp"

#include <algorithm>
#include <utility>

#include "linalg/lapack.hpp"

namespace pathsum {
namespace {

constexpr double probing_tolerance = 0.02;
/// The share of the tolerance for half the bracket.
constexpr double bracket_share = 0.55;

/// A beta at which a harmonic well's excited states have just died out.
double first_beta(const Study& study) {
  const Well& well = study.landscape.wells.front();
  const Vector curvatures = diagonalise(study.system.hessian(well.at, 1.7 * well.widths)).values;
  const double from_widths = 0.5 / well.widths.cwiseAbs2().maxCoeff();
  const double slowest = std::clamp(std::sqrt(std::max(curvatures[0], 0.0)), 0.1 * from_widths, from_widths);
  return 2.0 * (3.0 + 0.7 * std::log(static_cast<double>(curvatures.size()))) / slowest;
}

/// The bound on ln(1 + x) at `factor` times the beta at which it is `entropy`.
double entropy_later(double entropy, double factor) {
  const double excited = std::expm1(std::min(entropy, 1.0));
  return excited < 1.0 ? std::log1p(std::pow(excited, factor)) : entropy;
}

}  // namespace

Result project_ground_state(const Study& study, const PartitionFunction& partition_function) {
  double beta = first_beta(study);
  Result probe = partition_function(0.5 * beta, probing_tolerance, false);
  double entropy = HUGE_VAL;
  double factor = 1.0;
  for (int doublings = 0;; ++doublings) {
    const Result warmer = std::exchange(probe, partition_function(beta, probing_tolerance, false));
    const double noise = std::hypot(2.0 * warmer.log_z->error(), probe.log_z->error());
    const double earlier = entropy;
    entropy = std::min(entropy, std::max(2.0 * warmer.log_z->value - probe.log_z->value, 0.0) + 2.5 * noise);
    for (factor = 1.0; factor < 1e7; factor *= 1.1) {
      if (0.5 * entropy_later(entropy, factor) / (factor * beta) <= bracket_share * study.tolerance) break;
    }
    // A bound that has stopped falling is a degeneracy, which only a long projection resolves.
    const bool is_stuck = doublings >= 2 && entropy > 0.93 * earlier;
    if (factor < 6.0 || is_stuck || probe.status == Status::unreliable) break;
    beta *= 2.0;
  }
  if (probe.status == Status::unreliable) factor = 1.0;
  beta *= factor;
  const double half_bracket = 0.5 * entropy_later(entropy, factor) / beta;
  const double room =
      std::sqrt(square(study.tolerance) - square(std::min(half_bracket, 0.8 * study.tolerance)));
  Result result = probe.status == Status::unreliable ? probe : partition_function(beta, beta * room, true);
  result.energy = Estimate{.value = half_bracket - result.log_z->value / beta,
                           .statistical = result.log_z->statistical / beta,
                           .systematic = std::hypot(result.log_z->systematic / beta, half_bracket)};
  result.projection_beta = beta;
  result.log_z.reset();
  result.variational_bound.reset();
  return result;
}

}  // namespace pathsum
