#include <algorithm>
#include <numbers>

#include "expansion/expansion.hpp"
#include "expansion/trial.hpp"
#include "landscape/outskirts.hpp"

namespace pathsum::expansion {
namespace {

/// Half the window of time around beta, as a share of it, over which ln Z is differentiated.
constexpr double stretch = 0.2;

/// The closed form's trace at one time, and the terms of its error as shares of it.
struct Trace {
  Complex logarithm;
  ComplexVector shares;
  std::vector<std::size_t> checked;
  ComplexVector misses;
  double bias = 0.0;

  Trace(Trial& trial, const StateMesh& mesh, double beta, double noise, Draws& draws) {
    const std::vector<Probe> probes = mesh.diagonal(beta);
    const ComplexVector fitted = trial.sum.relative(probes);
    const Complex total = fitted.sum();
    logarithm = std::log(total * mesh.cell_volume()) + trial.sum.log_peak(probes[0]);
    shares = fitted / total;
    const Vector weights = Vector::Constant(fitted.size(), 1.0 / std::abs(total));
    misses =
        trial.miss_terms(probes, fitted, weights, noise, checked, bias, draws) * (std::abs(total) / total);
  }

  [[nodiscard]] Estimate mean_of(const ComplexVector& values, bool is_complex, double outside) const {
    const Complex mean = shares.cwiseProduct(values).sum();
    ComplexVector terms = misses;
    for (Index n = 0; n < terms.size(); ++n) terms[n] *= values[static_cast<Index>(checked[n])] - mean;
    const double scatter = std::sqrt(shares.cwiseAbs().dot((values.array() - mean).abs2().matrix()));
    return Deviation(terms).as_error_of(mean, is_complex, (bias + 10.0 * outside) * scatter);
  }
};

Complex log_trace(const GaussianSum& sum, const StateMesh& mesh, double beta, Complex near) {
  const std::vector<Probe> probes = mesh.diagonal(beta);
  const Complex total = sum.relative(probes).sum() * mesh.cell_volume();
  // The phase is continued from that of `near`.
  return near +
         std::log(total * std::exp(sum.log_peak(probes[0]) - near.real()) * std::polar(1.0, -near.imag()));
}

double share_outside(const Scene& scene, const Region& region, double beta, double log_z) {
  constexpr double negligible_exponent = 20.0;
  const System& system = scene.study.system;
  const auto in_u = [&](const Position& x) -> Vector {
    return x.head(region.dimensions).matrix().cwiseQuotient(system.length);
  };
  const Outskirts outside = outskirts_of(system, scene.study.landscape, in_u(region.low), in_u(region.high),
                                         beta, log_z - negligible_exponent);
  return std::log1p((outside.log_weights - log_z).exp().sum());
}

Result thermo_of(Trial& trial, double beta, double noise, Draws& draws) {
  const Scene& scene = trial.scenes[0];
  const bool is_complex = trial.sum.is_complex;
  const StateMesh mesh(trial.region, fine_side(trial.region.dimensions));
  const Trace trace(trial, mesh, beta, noise, draws);
  const Trace warmer(trial, mesh, trial.region.beta.low, noise, draws);
  const Trace colder(trial, mesh, trial.region.beta.high, noise, draws);
  const double leak = trial.leak(draws) + share_outside(scene, trial.region, beta, trace.logarithm.real());
  const double quadrature =
      std::abs(log_trace(trial.sum, StateMesh(trial.region, mesh.side * 3 / 4), beta, trace.logarithm) -
               trace.logarithm);

  const double step =
      std::min(0.01 * beta, 1.0 / std::abs(trial.sum.level[1] / half_width(trial.region.beta)));
  const Complex before = log_trace(trial.sum, mesh, beta - step, trace.logarithm);
  const Complex after = log_trace(trial.sum, mesh, beta + step, trace.logarithm);
  const Complex energy = (before - after) / (2.0 * step);
  const Complex heat_capacity = (before - 2.0 * trace.logarithm + after) * square(beta / step);

  Result result = trial.blank_result();
  const Deviation of_log(trace.misses);
  const double bias = std::hypot(trace.bias, leak, quadrature);
  result.log_z =
      make_logarithm(trace.logarithm, is_complex, of_log.noise, std::hypot(std::abs(of_log.mean), bias));
  // Three times see the slope and the curvature of the miss, but not a wiggle of the closed form between
  // them. That shows in how far its derivatives are from those of a + b beta + c ln(beta) through the three.
  const Complex at_warmer =
      log_trace(trial.sum, mesh, trial.region.beta.low, trace.logarithm + stretch * beta * energy);
  const Complex at_colder =
      log_trace(trial.sum, mesh, trial.region.beta.high, trace.logarithm - stretch * beta * energy);
  const Complex of_logarithm = (at_warmer + at_colder - 2.0 * trace.logarithm) / std::log1p(-square(stretch));
  const Complex smooth_slope =
      (at_colder - at_warmer - 2.0 * std::atanh(stretch) * of_logarithm) / (2.0 * stretch) + of_logarithm;
  const ComplexVector slope = (colder.misses - warmer.misses) / (2.0 * stretch);
  const double unseen = std::hypot(std::abs(smooth_slope + beta * energy), 5.0 * bias);
  result.energy = Deviation(slope / beta).as_error_of(energy, is_complex, unseen / beta);
  Complex entropy = trace.logarithm + beta * energy;
  // Z gives its phase only up to whole turns, and the entropy's is the small one.
  entropy.imag(std::remainder(entropy.imag(), 2.0 * std::numbers::pi));
  result.entropy = Deviation(trace.misses - slope).as_error_of(entropy, is_complex, unseen);
  result.heat_capacity = Deviation((warmer.misses + colder.misses - 2.0 * trace.misses) / square(stretch))
                             .as_error_of(heat_capacity, is_complex,
                                          std::hypot(std::abs(heat_capacity + of_logarithm), 20.0 * bias));
  const auto mean_of = [&](const Potential& function) {
    return trace.mean_of(values_at(scene, function, mesh.nodes, trace.shares),
                         is_complex || function.traits().is_complex, leak + quadrature);
  };
  const Estimate potential = mean_of(*scene.study.system.potential);
  result.kinetic_energy = make_estimate(energy - potential.number(), is_complex,
                                        std::hypot(result.energy->statistical, potential.statistical),
                                        std::hypot(result.energy->systematic, potential.systematic));
  for (const auto& observable : scene.study.observables)
    result.observables.push_back({"", mean_of(*observable)});
  result.density = mesh.marginals(trace.shares, trial.training.expansion.accuracy.bar(1.0), is_complex);
  return result;
}

}  // namespace

std::vector<Result> thermo(const Study& study, const std::vector<double>& betas) {
  std::vector<Result> results;
  for (const double beta : betas) {
    const Stopwatch clock;
    Draws draws(RandomKey{study.options.seed}.branch(results.size()));
    const auto range = [&](const Scene& scene, double depth) {
      const Interval window{(1.0 - stretch) * beta, (1.0 + stretch) * beta};
      Region region = range_of_states(scene, window.low, depth);
      region.beta = window;
      region.is_diagonal = true;
      return region;
    };
    const auto conclude = [&](Trial& trial, double noise) { return thermo_of(trial, beta, noise, draws); };
    results.push_back(converge(study, study.tolerance, range, conclude, draws));
    results.back().seconds = clock.seconds();
  }
  return results;
}

}  // namespace pathsum::expansion
