#include "solve/interpolation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lanes/random.hpp"
#include "potential/rounding.hpp"
#include "potential/spline.hpp"
#include "solve/verdict.hpp"

namespace pathsum {
namespace {

/// Their scatter is then known to a quarter.
constexpr std::uint64_t other_roundings = 8;

double change(const std::optional<Estimate>& a, const std::optional<Estimate>& b) {
  return a && b ? std::abs(a->number() - b->number()) : 0.0;
}

}  // namespace

InterpolationErrors::InterpolationErrors(
    const Curve& curve, const Study& study,
    const std::function<std::vector<Result>(const Study&)>& solve_on_grid)
    : per_energy_(study.landscape.wells.empty() ? 0.0 : 1.0 / study.landscape.wells[0].zero_point_energy()) {
  Options options = study.options;
  options.tolerance = 0.03 * study.tolerance;
  Study variant{study.system,       study.landscape, study.observables,
                *options.tolerance, options,         study.executor};
  spline_ = solve_on_grid(variant);
  const auto quintic = std::make_shared<SplinePotential>(curve, SplinePotential::Rule::local_quintic);
  variant.system.potential = quintic;
  variants_.push_back({spacing, 1.0, solve_on_grid(variant)});

  const Curve sorted = quintic->curve();
  const std::vector<double> deviations = rounding_of(sorted);
  for (std::uint64_t draw = 0; draw < other_roundings && !deviations.empty(); ++draw) {
    Curve other = sorted;
    const std::vector<float> noise = normals({.stream = 8, .tile = draw}, deviations.size());
    for (std::size_t p = 0; p < deviations.size(); ++p) other.value[p] += deviations[p] * noise[p];
    variant.system.potential = std::make_shared<SplinePotential>(other, SplinePotential::Rule::cubic_spline);
    variants_.push_back({rounding, 1.0 / std::sqrt(other_roundings), solve_on_grid(variant)});
  }

  System& system = variant.system = study.system;
  system.low[0] = std::max(system.low[0], quintic->extent().low / system.length[0]);
  system.high[0] = std::min(system.high[0], quintic->extent().high / system.length[0]);
  if (!(system.low[0] < system.high[0])) throw InputError("The domain lies outside the table.");
  for (Well& well : variant.landscape.wells) well.at = system.clamped(well.at);
  variant.landscape.drains.clear();
  variants_.push_back({ends, 1.0, solve_on_grid(variant)});
}

auto InterpolationErrors::leading_errors(std::size_t question) const -> Eigen::Array<double, flaw_count, 1> {
  Eigen::Array<double, flaw_count, 1> squares = Eigen::Array<double, flaw_count, 1>::Zero();
  const std::optional<Estimate>& base = leading(spline_[question]);
  for (const Variant& variant : variants_) {
    const std::optional<Estimate>& other = leading(variant.results[question]);
    if (base) squares[variant.flaw] += other ? square(variant.weight * change(base, other)) : HUGE_VAL;
  }
  return squares.sqrt();
}

double InterpolationErrors::leading_error(std::size_t question) const {
  return leading_errors(question).matrix().norm();
}

void InterpolationErrors::add_to(std::size_t question, Result& result) const {
  const Result& base = spline_[question];
  const double on_state = leading_error(question) * (result.beta ? 1.0 : per_energy_);
  if (std::isfinite(on_state)) widen_densities(result, on_state);
  for (const Variant& variant : variants_) {
    const Result& other = variant.results[question];
    for (const auto field : {&Result::log_kernel, &Result::log_z, &Result::energy, &Result::kinetic_energy,
                             &Result::entropy, &Result::heat_capacity, &Result::gap}) {
      if (auto& estimate = result.*field)
        widen(*estimate, variant.weight * change(base.*field, other.*field));
    }
    for (std::size_t n = 0; n < std::min({result.levels.size(), base.levels.size(), other.levels.size()});
         ++n)
      widen(result.levels[n], variant.weight * change(base.levels[n], other.levels[n]));
    for (std::size_t n = 0;
         n < std::min({result.observables.size(), base.observables.size(), other.observables.size()}); ++n)
      widen(result.observables[n].mean,
            variant.weight * change(base.observables[n].mean, other.observables[n].mean));
  }
}

std::string InterpolationErrors::cause(std::size_t question) const {
  Index worst = 0;
  const double error = leading_errors(question).maxCoeff(&worst);
  if (worst == ends)
    return "The table is too short: the particle reaches its ends; extend it, or put walls there with "
           "--domain.";
  if (worst == rounding)
    return fmt::format(
        "The table is too coarse in its digits: their rounding leaves an error of {:.2g}; give more, or "
        "loosen --tolerance.",
        error);
  return fmt::format(
      "The table is too coarse: its spacing leaves an error of {:.2g}; add points or loosen --tolerance.",
      error);
}

}  // namespace pathsum
