#include "solve/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "solve/fit_errors.hpp"
#include "stats/estimates.hpp"
#include "store/units.hpp"

namespace pathsum {
namespace {

bool is_finite(const Estimate& estimate) {
  return std::isfinite(std::abs(estimate.number()) + estimate.error());
}

bool is_finite(const Density& density) {
  const auto finite = [](double x) { return std::isfinite(x); };
  return std::ranges::all_of(density.value, finite) && std::ranges::all_of(density.error, finite);
}

}  // namespace

void mark_unreliable(Result& result, std::string warning) {
  result.status = Status::unreliable;
  result.warnings.push_back(std::move(warning));
}

const std::optional<Estimate>& leading(const Result& result) {
  if (result.point) return result.log_kernel;
  return result.beta ? result.log_z : result.energy;
}

Result beyond_the_grid() {
  Result result{.method = Method::grid};
  mark_unreliable(result,
                  "The problem needs a larger grid than the limits of size allow; use the generator.");
  return result;
}

double leading_error(const Result& result) {
  const std::optional<Estimate>& estimate = leading(result);
  return estimate ? estimate->error() : HUGE_VAL;
}

void drop_non_finite(Result& result) {
  bool dropped = false;
  for (std::optional<Estimate>* field :
       {&result.log_kernel, &result.kernel, &result.log_z, &result.free_energy, &result.energy,
        &result.kinetic_energy, &result.entropy, &result.heat_capacity, &result.gap,
        &result.variational_bound}) {
    if (!*field || is_finite(**field)) continue;
    field->reset();
    dropped = true;
  }
  std::erase_if(result.density, [](const Density& density) { return !is_finite(density); });
  if (result.effective_fraction && !std::isfinite(*result.effective_fraction))
    result.effective_fraction.reset();
  if (dropped) {
    result.observables.clear();
    if (result.status == Status::unreliable) return;  // its cause is given
    mark_unreliable(result,
                    "The calculation did not give finite numbers; check the potential where it is steep, or "
                    "try another method.");
  }
}

void judge(const Study& study, Result& result) {
  drop_non_finite(result);
  for (const Observable& observable : result.observables) {
    if (is_finite(observable.mean)) continue;
    throw InputError(fmt::format("The observable '{}' is undefined or infinite where the particle goes.",
                                 observable.formula));
  }
  const bool takes_any_error =
      result.method == Method::expansion && study.options.recipe == Recipe::paper && !study.options.tolerance;
  if (result.status == Status::unreliable || takes_any_error || leading_error(result) <= study.tolerance)
    return;
  mark_unreliable(result, study.executor.stop_reason().value_or(
                              fmt::format("The {} reached an error of {:.2g}, above the tolerance of {:.2g}; "
                                          "loosen --tolerance or try another method.",
                                          name_of(result.method), leading_error(result), study.tolerance)));
}

void judge_escape(double share, bool is_metastable, Result& result) {
  if (result.observables.empty()) return;
  const double contact = std::abs(result.observables.back().mean.number());
  result.observables.pop_back();
  if (contact > share) {
    mark_unreliable(result, fmt::format("The particle reaches the rim of its well with a chance of {:.1g}, "
                                        "so escape is not negligible; loosen --tolerance.",
                                        contact));
  } else if (is_metastable && result.status == Status::ok) {
    result.status = Status::metastable;
  }
}

void keep_bound_levels(double threshold, Result& result) {
  if (!result.energy) return;
  if (result.energy->value >= threshold) {
    if (result.method == Method::grid) {
      throw InputError(
          "The ground state does not exist: no level was found below the energy at which the potential stops "
          "confining.");
    }
    mark_unreliable(result, "No level was found below the energy at which the particle can escape.");
  }
  const auto is_unbound = [&](const Estimate& level) { return level.value >= threshold; };
  if (result.gap && result.energy->value + result.gap->value >= threshold) result.gap.reset();
  std::erase_if(result.levels, is_unbound);
}

void cross_check(std::vector<Result>& results) {
  for (Result& a : results) {
    for (const Result& b : results) {
      const std::optional<Estimate>& first = leading(a);
      const std::optional<Estimate>& second = leading(b);
      if (!first || !second || a.status == Status::unreliable || b.status == Status::unreliable ||
          first->error() <= second->error())
        continue;
      Complex miss = first->number() - second->number();
      if (a.point || a.beta) miss.imag(std::remainder(miss.imag(), 2.0 * std::numbers::pi));
      if (std::abs(miss) > 5.0 * std::hypot(first->error(), second->error())) {
        mark_unreliable(a, fmt::format("This differs from the {}'s result by more than five error bars.",
                                       name_of(b.method)));
      }
    }
  }
}

void judge_extrapolation(Result& result) {
  constexpr double tolerated = 0.01;
  if (result.observables.empty()) return;
  const double outside = result.observables.back().mean.value;
  result.observables.pop_back();
  if (outside <= tolerated) return;
  mark_unreliable(result, fmt::format("The paths spend {:.0f}% of their time outside the data that the "
                                      "surface was fitted to; add points there.",
                                      100.0 * outside));
}

void add_extrapolation_between(const Study& study, const Ends& ends, Result& result) {
  const Matrix points = rough_points(study, Boundary::pinned(ends));
  result.observables = {{"", {study.system.evaluate(*study.observables.back(), points).real().mean()}}};
}

void derive_fields(const Problem& problem, Result& result) {
  constexpr double largest_exponent = 700.0;
  if (result.beta) result.temperature = 1.0 / (Units(problem).boltzmann * *result.beta);
  if (result.beta && result.log_z) result.free_energy = scaled(*result.log_z, -1.0 / *result.beta);
  if (result.kernel)
    result.kernel->systematic =
        std::max(result.kernel->systematic,
                 result.log_kernel ? std::abs(result.kernel->number()) * result.log_kernel->systematic : 0.0);
  if (result.kernel || !result.log_kernel || std::abs(result.log_kernel->value) > largest_exponent) return;
  const Estimate& logarithm = *result.log_kernel;
  const Complex value = std::exp(logarithm.number());
  result.kernel = make_estimate(value, logarithm.imag.has_value(), std::abs(value) * logarithm.statistical,
                                std::abs(value) * logarithm.systematic);
}

}  // namespace pathsum
