// How an Estimator turns its sums into a result, with its warnings.
#include <fmt/format.h>

#include <algorithm>

#include "generator/estimator.hpp"
#include "stats/estimates.hpp"

namespace pathsum {

std::string Estimator::cause_of_miss(const Standing& standing) const {
  const WeightedSums& total = sums_[0].basic.total();
  const double phase = std::abs(total.sums[0]) / total.moduli;
  if (phase < 0.05) {
    return fmt::format(
        "The average phase of the paths is only {:.1g}, a sign problem; use the grid, a shorter time or a "
        "looser --tolerance.",
        phase);
  }
  if (standing.slicing.error > standing.statistical()) {
    return fmt::format("The slicing error with {} slices is above the tolerance; {}.", slices_,
                       study_.options.slices ? "raise --slices or leave it out" : "loosen --tolerance");
  }
  if (standing.systematic > standing.statistical())
    return "The tolerance is below the generator's rounding error; use the grid or loosen --tolerance.";
  if (strata_[0]->variance() > 2.0) {
    return "The generator does not cover the paths well enough, so their weights are very uneven; loosen "
           "--tolerance or set --max-seconds.";
  }
  return "The tolerance needs more paths than a run draws by default; loosen --tolerance or allow more with "
         "--max-seconds.";
}

void Estimator::add_diagnostics(const Standing& standing, Result& result) const {
  const Vector weights = shares();
  double paths = 0.0;
  double inverse_effective = 0.0;
  double undefined = 0.0;
  Eigen::ArrayXd bounds(weights.size());
  double bound_variance = 0.0;
  bool neglects_a_well = false;
  for (Index s = 0; s < weights.size(); ++s) {
    const Sums& sums = sums_[s];
    const WeightedSums& total = sums.basic.total();
    const SamplerSetup& setup = strata_[s]->setup();
    paths += total.paths;
    undefined += weights[s] * sums.undefined_paths / total.paths;
    inverse_effective += setup.segments > 1 || total.moduli == 0.0
                             ? standing.variances[s] + square(weights[s]) / total.paths
                             : square(weights[s] / total.moduli) * total.squares;
    const double mean = sums.log_weights / total.paths;
    bounds[s] = setup.segments > 1 ? -HUGE_VAL : mean + setup.lattice->log_constant;
    if (std::isfinite(bounds[s]))
      bound_variance += square(weights[s]) *
                        std::max(sums.log_weight_squares / total.paths - square(mean), 0.0) / total.paths;
    neglects_a_well = neglects_a_well || strata_[s]->neglects_a_well();
  }
  if (undefined > std::max(2e-3, 0.3 * std::min(question_.tolerance, 0.01))) {
    throw InputError("The potential is undefined where paths go; bound the coordinates with --domain.");
  }
  result.paths = std::llround(paths);
  result.slices = static_cast<int>(slices_);
  result.effective_fraction = 1.0 / (inverse_effective * paths);
  if (std::isfinite(bounds[0])) {
    const double bound = bounds.maxCoeff() + std::log((bounds - bounds.maxCoeff()).exp().sum());
    result.variational_bound = make_estimate(bound + standing.slicing.correction.real(), false,
                                             std::sqrt(bound_variance), standing.systematic);
  }
  if (neglects_a_well)
    result.warnings.emplace_back(
        "The potential has wells that the generator does not cover, so the result may be too low.");
  if (layout_.misses_shoulders)
    result.warnings.emplace_back(
        "The potential levels off in more directions than the generator follows, so the result may be too "
        "low; lower the temperature or loosen --tolerance.");
  if (tail_count() < min_tail_count && standing.statistical() > 0.01 * question_.tolerance) {
    result.warnings.emplace_back(
        "A few paths carry most of the variance, so the error bar can't be trusted; try another --network.");
  }
}

Result Estimator::conclude() const {
  Result result{.method = Method::generator};
  std::optional<Estimate>& answer = question_.ends != nullptr ? result.log_kernel : result.log_z;
  if (std::ranges::any_of(sums_, [](const Sums& sums) { return sums.basic.tiles() < 2; })) {
    answer = make_logarithm(0.0, false, HUGE_VAL, 0.0);  // stopped before any paths were whole
    result.status = Status::unreliable;
    result.warnings.push_back(study_.executor.stop_reason().value());
    return result;
  }
  const Standing standing = assess();
  answer = make_logarithm(standing.logarithm, study_.system.traits().is_complex, standing.statistical(),
                          standing.systematic);

  if (question_.wants_energy || question_.wants_positions) {
    measurement_.add_details(tallies(&Sums::details),
                             std::abs(standing.slicing.correction) + standing.slicing.error, result);
  }
  if (const auto& reason = study_.executor.stop_reason()) {
    result.warnings.push_back(*reason);
  } else if (!(answer->error() <= question_.tolerance) ||
             standing.statistical() > 2.0 * loosest_statistical_error) {
    result.warnings.push_back(cause_of_miss(standing));
  }
  add_diagnostics(standing, result);
  result.loss_history = strata_[0]->training().history;
  result.convergence = convergence_;
  if (!result.warnings.empty()) result.status = Status::unreliable;
  return result;
}

}  // namespace pathsum
