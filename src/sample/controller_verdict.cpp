// How a Controller turns its sums into a result, with its warnings.
#include <fmt/format.h>

#include <algorithm>

#include "sample/controller.hpp"
#include "stats/estimates.hpp"
#include "stats/weights.hpp"

namespace pathsum {

std::string Controller::cause_of_miss(const Standing& standing, const Result& result) const {
  const WeightedSums& total = sums_[0].basic.total();
  const double phase = std::abs(total.sums[0]) / total.moduli;
  if (phase < 0.05) {
    return fmt::format(
        "The average phase of the paths is only {:.1g}, a sign problem; use the grid, a shorter time or a "
        "looser --tolerance.",
        phase);
  }
  if (unresolved_ > std::max(standing.statistical(), standing.slicing.error))
    return "Annealed paths found weight where the generator does not go, and it could not be counted; loosen "
           "--tolerance.";
  if (standing.slicing.error > standing.statistical()) {
    return fmt::format("The slicing error with {} slices is above the tolerance; {}.", terms_.slices,
                       study_.options.slices ? "raise --slices or leave it out" : "loosen --tolerance");
  }
  if (standing.systematic > standing.statistical())
    return "The tolerance is below the generator's rounding error; use the grid or loosen --tolerance.";
  if (result.effective_fraction < 0.1) {
    return "The generator does not cover the paths well enough, so their weights are very uneven; loosen "
           "--tolerance or set --max-seconds.";
  }
  return "The tolerance needs more paths than a run draws by default; loosen --tolerance or allow more with "
         "--max-seconds.";
}

void Controller::add_diagnostics(const Standing& standing, Result& result) const {
  const Eigen::ArrayXd weights = shares();
  double paths = 0.0;
  double inverse_effective = 0.0;
  double undefined = 0.0;
  Eigen::ArrayXd bounds(weights.size());
  double bound_variance = 0.0;
  for (Index s = 0; s < weights.size(); ++s) {
    const Sums& sums = sums_[s];
    const WeightedSums& total = sums.basic.total();
    const PathSource::Traits traits = sources_[s]->traits();
    const double own = sums.tiles() * static_cast<double>(traits.width);
    paths += own;
    undefined += weights[s] * sums.undefined_paths / own;
    inverse_effective += traits.has_independent_paths && total.moduli > 0.0
                             ? square(weights[s] / total.moduli) * total.squares
                             : standing.variances[s] + square(weights[s]) / own;
    const double mean = sums.log_weights / own;
    bounds[s] = traits.has_independent_paths ? mean : -HUGE_VAL;
    if (std::isfinite(bounds[s]))
      bound_variance +=
          square(weights[s]) * std::max(sums.log_weight_squares / own - square(mean), 0.0) / own;
  }
  if (undefined > std::max(2e-3, 0.3 * std::min(tolerance(), 0.01))) {
    throw InputError("The potential is undefined where paths go; bound the coordinates with --domain.");
  }
  result.paths = std::llround(paths);
  result.slices = static_cast<int>(terms_.slices);
  result.effective_fraction = 1.0 / (inverse_effective * paths);
  if (std::isfinite(bounds[0])) {
    const double origin = measurement_.question().boundary.beta * measurement_.frame().energy_origin;
    result.variational_bound = make_estimate(log_sum(bounds) - origin + standing.slicing.correction.real(),
                                             false, std::sqrt(bound_variance), standing.systematic);
  }
}

Result Controller::conclude() const {
  const Question& question = measurement_.question();
  Result result{.method = Method::generator};
  std::optional<Estimate>& answer = question.boundary.is_closed() ? result.log_z : result.log_kernel;
  if (!has_begun()) {
    answer = make_logarithm(0.0, false, HUGE_VAL, 0.0);  // stopped before any paths were whole
    result.status = Status::unreliable;
    result.warnings.push_back(study_.executor.stop_reason().value());
    return result;
  }
  const Standing standing = assess();
  answer = make_logarithm(standing.logarithm, study_.system.traits().is_complex, standing.statistical(),
                          standing.systematic);
  if (question.wants_details()) {
    measurement_.add_details(tallies(&Sums::details),
                             {std::abs(standing.slicing.correction) + standing.slicing.error, unresolved_},
                             result);
  }
  add_diagnostics(standing, result);
  if (const auto& reason = study_.executor.stop_reason()) {
    result.warnings.push_back(*reason);
  } else if (!(answer->error() <= tolerance()) || standing.statistical() > 2.0 * loosest_statistical_error) {
    result.warnings.push_back(cause_of_miss(standing, result));
  }
  if ((has_heavy_paths() || has_heavy_tiles()) && standing.statistical() > 0.01 * tolerance()) {
    result.warnings.emplace_back(
        "A few paths carry most of the variance, so the error bar can't be trusted; try another --network.");
  }
  result.convergence = convergence_;
  if (!result.warnings.empty()) result.status = Status::unreliable;
  return result;
}

}  // namespace pathsum
