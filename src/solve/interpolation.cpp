#include "solve/interpolation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "potential/spline.hpp"
#include "solve/verdict.hpp"

namespace pathsum {
namespace {

constexpr double largest_share = 0.9;

double change(const std::optional<Estimate>& a, const std::optional<Estimate>& b) {
  return a && b ? std::abs(a->number() - b->number()) : 0.0;
}

}  // namespace

InterpolationErrors::InterpolationErrors(
    const Curve& curve, const Study& study,
    const std::function<std::vector<Result>(const Study&)>& solve_on_grid)
    : tolerance_(study.tolerance) {
  Options options = study.options;
  options.tolerance = 0.03 * study.tolerance;
  Study variant{study.system,       study.landscape, study.observables,
                *options.tolerance, options,         study.executor};
  spline_ = solve_on_grid(variant);
  const auto quintic = std::make_shared<SplinePotential>(curve, SplinePotential::Rule::local_quintic);
  variant.system.potential = quintic;
  other_rule_ = solve_on_grid(variant);

  System& system = variant.system = study.system;
  system.low[0] = std::max(system.low[0], quintic->extent().low / system.length[0]);
  system.high[0] = std::min(system.high[0], quintic->extent().high / system.length[0]);
  if (!(system.low[0] < system.high[0])) throw InputError("The domain lies outside the table.");
  for (Well& well : variant.landscape.wells) well.at = system.clamped(well.at);
  variant.landscape.drains.clear();
  walled_ = solve_on_grid(variant);
}

double InterpolationErrors::leading_change(const std::vector<Result>& variant, std::size_t question) const {
  if (!leading(spline_[question])) return 0.0;
  return leading(variant[question]) ? change(leading(spline_[question]), leading(variant[question]))
                                    : HUGE_VAL;
}

double InterpolationErrors::tolerance_left() const {
  double taken = 0.0;
  for (std::size_t q = 0; q < spline_.size(); ++q) {
    const double error = std::hypot(leading_change(other_rule_, q), leading_change(walled_, q));
    if (error < largest_share * tolerance_) taken = std::max(taken, error);
  }
  return std::sqrt(square(tolerance_) - square(taken));
}

bool InterpolationErrors::add_to(std::size_t question, Result& result) const {
  const Result& base = spline_[question];
  for (const Result* variant : {&other_rule_[question], &walled_[question]}) {
    const auto widen = [](Estimate& estimate, double by) {
      estimate.systematic = std::hypot(estimate.systematic, by);
    };
    for (const auto field : {&Result::log_kernel, &Result::log_z, &Result::energy, &Result::kinetic_energy,
                             &Result::entropy, &Result::heat_capacity, &Result::gap}) {
      if (auto& estimate = result.*field) widen(*estimate, change(base.*field, variant->*field));
    }
    for (std::size_t n = 0; n < std::min({result.levels.size(), base.levels.size(), variant->levels.size()});
         ++n) {
      widen(result.levels[n], change(base.levels[n], variant->levels[n]));
    }
    for (std::size_t n = 0;
         n < std::min({result.observables.size(), base.observables.size(), variant->observables.size()});
         ++n) {
      widen(result.observables[n].mean, change(base.observables[n].mean, variant->observables[n].mean));
    }
  }
  const double between = leading_change(other_rule_, question);
  const double beyond = leading_change(walled_, question);
  if (std::hypot(between, beyond) < largest_share * tolerance_) return true;
  mark_unreliable(result, between > beyond ? fmt::format("The table is too coarse: its spacing leaves an "
                                                         "error of {:.2g}; add points or loosen --tolerance.",
                                                         between)
                                           : "The table is too short: the particle reaches its ends; extend "
                                             "it, or put walls there with --domain.");
  return false;
}

}  // namespace pathsum
