#include "expansion/trial.hpp"

#include <algorithm>

namespace pathsum::expansion {
namespace {

constexpr std::size_t check_points = 384;
constexpr int most_attempts = 3;

}  // namespace

double Trial::leak(Draws& draws) {
  const std::vector<Probe> edges = weakest_edges(scenes[0], region, region.beta.low);
  double total = 0.0;
  for (const Sample& sample : integrals.estimate(edges, Vector::Constant(std::ssize(edges), 0.1), draws))
    total += std::abs(sum.relative(sample));
  return total;
}

ComplexVector Trial::miss_terms(const std::vector<Probe>& probes, const ComplexVector& fitted,
                                const Vector& weights, double noise, std::vector<std::size_t>& chosen,
                                double& bias, Draws& draws) {
  // The floor reaches the places where the closed form has no weight but K might.
  const Vector sizes = fitted.cwiseAbs().array() + 0.01;
  const Vector chances = sizes.cwiseProduct(weights.cwiseAbs());
  const double total = chances.sum();
  chosen = draws.in_proportion(chances, check_points);
  std::vector<Probe> picked;
  Vector errors(check_points);
  for (const std::size_t n : chosen) {
    const auto at = static_cast<Index>(n);
    errors[std::ssize(picked)] =
        noise * std::sqrt(check_points) * sizes[at] / (total * std::abs(fitted[at]) + 1e-12);
    picked.push_back(probes[n]);
  }
  const std::vector<Sample> fresh = integrals.estimate(picked, errors.cwiseMin(0.1), draws);
  ComplexVector terms(check_points);
  bias = 0.0;
  for (Index n = 0; n < terms.size(); ++n) {
    const auto at = static_cast<Index>(chosen[n]);
    const double factor = weights[at] * total / chances[at];
    terms[n] = factor * (sum.relative(fresh[n]) - fitted[at]);
    bias += std::abs(factor * sum.relative(fresh[n])) * fresh[n].systematic / check_points;
  }
  return terms;
}

Result converge(const Study& study, double logarithmic,
                const std::function<Region(const Scene&, double)>& range,
                const std::function<Result(Trial&, double)>& conclude, Draws& draws) {
  double tolerance = std::min(4.0 * logarithmic, 0.01);
  double depth = std::log(30.0 / std::min(logarithmic, 0.01));
  for (int attempt = 1;; ++attempt, tolerance *= 0.4, depth += 2.0) {
    Trial trial(study, range({Setting::Zero(), study}, depth), tolerance, std::min(logarithmic, 0.01), draws);
    Result result = conclude(trial, std::min(0.3 * logarithmic, 0.002) / std::sqrt(attempt));
    const double error = (result.log_z ? result.log_z : result.energy).value_or(Estimate{}).error();
    if (error <= study.tolerance || attempt == most_attempts || study.options.recipe == Recipe::paper ||
        study.executor.should_stop())
      return result;
  }
}

}  // namespace pathsum::expansion
