#include "solve/fit_errors.hpp"

#include <fmt/format.h>

#include "fit/test_rows.hpp"
#include "generator/routes.hpp"
#include "harmonic/oscillator.hpp"
#include "landscape/rays.hpp"
#include "stats/weights.hpp"

namespace pathsum {
namespace {

constexpr Index route_slices = 64;
constexpr Index point_count = 16 * (route_slices + 1);
/// In periods over 2 pi: so long a trace is the ground state.
constexpr double cold_enough = 40.0;

Matrix points_along(const Study& study, const Ends& ends) {
  Matrix line(ends.from.size(), 2);
  line << ends.from, ends.to;
  const Vector widths =
      natural_widths(study.system, study.landscape.wells.empty() ? ends.from : study.landscape.wells[0].at,
                     HUGE_VAL)
          .cwiseMin(0.5 * std::sqrt(ends.beta));
  const Matrix route =
      relaxed_route(study.system, line, ends.beta, route_slices, 0.5 * widths.cwiseAbs2().cwiseInverse());
  return route.replicate(1, point_count / route.cols()) +
         widths.asDiagonal() * normal_matrix({}, route.rows(), point_count);
}

double slowest_frequency(const Well& well) { return 0.5 / well.widths.cwiseAbs2().maxCoeff(); }

Matrix points_in_wells(const Study& study, double beta) {
  beta = std::min(beta, cold_enough / slowest_frequency(study.landscape.wells[0]));
  const std::vector<Well> wells = study.landscape.relevant_wells(beta);
  Eigen::ArrayXd log_weights(wells.size());
  for (Index w = 0; w < log_weights.size(); ++w) {
    log_weights[w] = -beta * wells[w].energy;
    for (const double width : wells[w].widths)
      log_weights[w] += oscillator::log_partition(0.5 / square(width), beta);
  }
  std::vector<std::uint32_t> homes(point_count);
  choose_ancestors(normalised(log_weights), 0.5, homes);
  Matrix points = normal_matrix({}, study.system.dimensions(), point_count);
  for (Index p = 0; p < point_count; ++p) {
    const Well& well = wells[homes[p]];
    const auto deviation = [&](double width) {
      return std::sqrt(oscillator::thermal_variance(0.5 / square(width), beta));
    };
    points.col(p) = well.at + well.widths.unaryExpr(deviation).cwiseProduct(points.col(p));
  }
  return points;
}

}  // namespace

Matrix rough_points(const Study& study, const Boundary& boundary) {
  return boundary.is_closed() ? points_in_wells(study, boundary.beta) : points_along(study, boundary.ends());
}

FitErrors::FitErrors(const Regressor& surface, const Study& study, const std::vector<Boundary>& questions) {
  const System& system = study.system;
  for (const Boundary& boundary : questions) {
    const Matrix points = system.clamped(rough_points(study, boundary));
    Effect& effect = effects_.emplace_back(
        Effect{boundary.beta, error_of_mean(surface, system.length.asDiagonal() * points)});
    if (!boundary.is_closed()) continue;
    // First-order perturbation theory, where the error of V varies over the state by about as much as its
    // mean.
    effect.on_state =
        effect.on_energy * std::min(boundary.beta, 2.0 / slowest_frequency(study.landscape.wells[0]));
    for (const auto& observable : study.observables) {
      const Eigen::ArrayXcd raw = system.evaluate(*observable, points);
      const Eigen::ArrayXcd values = raw.isFinite().select(raw, 0.0);
      effect.scatters.push_back(std::sqrt((values - values.mean()).abs2().mean()));
    }
  }
}

double FitErrors::leading_error(std::size_t question) const {
  const Effect& effect = effects_[question];
  return effect.on_energy * (std::isfinite(effect.beta) ? effect.beta : 1.0);
}

void FitErrors::add_to(std::size_t question, Result& result) const {
  const Effect& effect = effects_[question];
  // The energy scatters by the root of the heat capacity times kT, and each derivative in beta brings that
  // factor.
  const double heat = std::sqrt(1.0 + (result.heat_capacity ? std::abs(result.heat_capacity->value) : 0.0));
  const double on_logarithm = leading_error(question);
  for (const auto& [field, error] : {std::pair(&Result::log_kernel, on_logarithm),
                                     {&Result::log_z, on_logarithm},
                                     {&Result::energy, heat * effect.on_energy},
                                     {&Result::kinetic_energy, effect.on_energy},
                                     {&Result::entropy, heat * on_logarithm},
                                     {&Result::heat_capacity, square(heat) * on_logarithm},
                                     {&Result::gap, std::sqrt(2.0) * effect.on_energy}}) {
    if (std::optional<Estimate>& estimate = result.*field) widen(*estimate, error);
  }
  // A higher level reaches further, to where the data are thinner.
  for (std::size_t n = 0; n < result.levels.size(); ++n)
    widen(result.levels[n], std::sqrt(1.0 + static_cast<double>(n)) * effect.on_energy);
  for (std::size_t o = 0; o < std::min(result.observables.size(), effect.scatters.size()); ++o)
    widen(result.observables[o].mean, effect.on_state * effect.scatters[o]);
  widen_densities(result, effect.on_state);
}

std::string FitErrors::cause(std::size_t question) const {
  return fmt::format(
      "The fitted surface leaves an error of {:.2g}; fit it to more or better energies, or loosen "
      "--tolerance.",
      leading_error(question));
}

}  // namespace pathsum
