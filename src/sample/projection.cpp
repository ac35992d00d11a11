#include "sample/projection.hpp"

#include <algorithm>
#include <utility>

#include "linalg/lapack.hpp"

namespace pathsum {
namespace {

/// The least statistical error of ln Z in the runs that bound the entropy. Their slices are held to this
/// share of the tolerance, which is about what the last run has room for.
constexpr double probing_error = 0.03;
constexpr double final_share = 0.8;
/// Beyond this factor on beta, another doubling is likely to save more than it costs.
constexpr double longest_leap = 5.0;
/// The share of the tolerance for half the bracket.
constexpr double bracket_share = 0.55;
/// Chance does not explain a gap of this many.
constexpr double clear_error_bars = 5.0;

/// A beta at which a harmonic well's excited states have just died out.
double first_beta(const Study& study) {
  const Well& well = study.landscape.wells.front();
  const Vector curvatures = diagonalise(study.system.hessian(well.at, 1.7 * well.widths)).values;
  const double from_widths = 0.5 / well.widths.cwiseAbs2().maxCoeff();
  const double slowest = std::clamp(std::sqrt(std::max(curvatures[0], 0.0)), 0.5 * from_widths, from_widths);
  return 2.0 * (3.0 + 0.7 * std::log(static_cast<double>(curvatures.size()))) / slowest;
}

struct Probe {
  Result result;
  Estimate sliced{.statistical = HUGE_VAL};
};

/// 2 ln Z(beta / 2) - ln Z(beta), on the high side.
double entropy_bound(const Probe& warmer, const Probe& colder) {
  constexpr double error_bars = 2.5;
  // Slice counts are multiples of four, so the two steps may differ, and the fourth-order errors with them.
  const double mismatch =
      std::min(4.0 * std::abs(2.0 * warmer.result.slices.value_or(0) / *colder.result.slices - 1.0), 1.0);
  const auto doubt = [&](const Probe& probe) {
    const Estimate& whole = *probe.result.log_z;
    return std::hypot(probe.sliced.error(),
                      mismatch * (std::abs(whole.value - probe.sliced.value) + whole.systematic));
  };
  return std::max(2.0 * warmer.sliced.value - colder.sliced.value, 0.0) +
         error_bars * std::hypot(2.0 * doubt(warmer), doubt(colder));
}

/// The bound on ln(1 + x) at `factor` times the beta at which it is `entropy`.
double entropy_later(double entropy, double factor) {
  const double excited = std::expm1(std::min(entropy, 1.0));
  return excited < 1.0 ? std::log1p(std::pow(excited, factor)) : entropy;
}

}  // namespace

Result project_ground_state(const Study& study, const RandomKey& key, std::optional<Estimator>& estimator) {
  std::uint64_t runs = 0;
  const auto ask = [&](Question question) {
    question.key = key.branch(runs++);
    return estimator ? estimator->run(question) : estimator.emplace(study, question).run();
  };
  const auto probe_at = [&](double beta, std::optional<Index> slices) {
    const double tolerance = std::max(final_share * beta * study.tolerance, 2.0 * probing_error);
    // The entropy has to be bounded to about beta times the tolerance, and its bound takes six of these.
    const double error = std::clamp(0.1 * beta * study.tolerance, probing_error, loosest_statistical_error);
    Probe probe{ask({Boundary::trace(beta), tolerance, error, slices, slices.has_value()})};
    if (probe.result.slices) probe.sliced = estimator->sliced_logarithm();
    return probe;
  };
  double beta = first_beta(study);
  std::optional<Probe> warmer;
  Probe probe;
  double entropy = HUGE_VAL;
  double factor = 1.0;
  double highest_energy = HUGE_VAL;
  for (int doublings = 0;; ++doublings) {
    probe = probe_at(beta, std::nullopt);
    if (probe.result.status == Status::unreliable) break;
    const Index slices = *probe.result.slices;
    if (!warmer || (!study.options.slices && 2 * *warmer->result.slices != slices))
      warmer = probe_at(0.5 * beta, multiple_of_four(0.5 * static_cast<double>(std::max<Index>(slices, 16))));
    const double earlier = entropy;
    entropy = std::min(entropy, entropy_bound(*warmer, probe));
    // E0 is at most the mean energy between the two betas.
    const Estimate& cold = *probe.result.log_z;
    const Estimate& warm = *warmer->result.log_z;
    if (warmer->result.status != Status::unreliable) {
      const double fall = warm.value - cold.value + clear_error_bars * std::hypot(warm.error(), cold.error());
      highest_energy = std::min(highest_energy, 2.0 * fall / beta);
    }
    for (factor = 1.0; factor < 1e7; factor *= 1.1) {
      if (0.5 * entropy_later(entropy, factor) / (factor * beta) <= bracket_share * study.tolerance) break;
    }
    // A bound that has stopped falling is a degeneracy, which only a long projection resolves.
    const bool is_stuck = doublings >= 2 && entropy > 0.93 * earlier;
    if (factor < longest_leap || is_stuck || study.executor.should_stop()) break;
    warmer = probe;
    beta *= 2.0;
  }
  const bool has_failed = probe.result.status == Status::unreliable || study.executor.should_stop();
  if (has_failed) factor = 1.0;
  // With no bound yet, the free energy may be below the ground state by all of its zero-point energy.
  if (entropy == HUGE_VAL) entropy = beta * study.landscape.wells.front().zero_point_energy();
  beta *= factor;
  const double half_bracket = 0.5 * entropy_later(entropy, factor) / beta;
  const double room =
      std::sqrt(square(study.tolerance) - square(std::min(half_bracket, 0.8 * study.tolerance)));
  Result result = has_failed ? probe.result
                             : ask({.boundary = Boundary::trace(beta),
                                    .tolerance = beta * room,
                                    .wants_positions = true,
                                    .excited_share = std::expm1(entropy_later(entropy, factor))});
  result.energy = Estimate{.value = half_bracket - result.log_z->value / beta,
                           .statistical = result.log_z->statistical / beta,
                           .systematic = std::hypot(result.log_z->systematic / beta, half_bracket)};
  if (result.energy->value - clear_error_bars * result.energy->error() > highest_energy) {
    result.status = Status::unreliable;
    result.warnings.emplace_back(
        "Shorter paths found a lower energy, so the long ones have lost a well; loosen --tolerance.");
  }
  result.projection_beta = beta;
  result.log_z.reset();
  result.variational_bound.reset();
  return result;
}

}  // namespace pathsum
