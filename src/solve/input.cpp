#include "solve/input.hpp"

#include <fmt/core.h>

#include "pathsum/solve.hpp"
#include "potential/formula.hpp"

namespace pathsum {
namespace {

void require_within(std::string_view name, int value, int least, int most) {
  if (value < least || value > most)
    throw InputError(fmt::format("{} must be from {} to {}, not {}.", name, least, most, value));
}

void check(const Options& options) {
  if (options.tolerance) require_positive("The tolerance", *options.tolerance);
  if (options.max_seconds) require_positive("The limit of seconds", *options.max_seconds);
  if (options.threads) require_within("The number of threads", *options.threads, 1, 4096);
  if (options.slices) require_within("The number of slices", *options.slices, 1, 100'000);
  require_within("The number of levels", options.levels, 1, 500);
}

}  // namespace

void require_positive(std::string_view name, double value) {
  if (!(value > 0.0) || !std::isfinite(value))
    throw InputError(fmt::format("{} must be positive and finite, not {:g}.", name, value));
}

Vector per_coordinate(std::string_view name, const std::vector<double>& values, Index dimensions) {
  if (values.size() == 1) return Vector::Constant(dimensions, values[0]);
  if (std::ssize(values) != dimensions) {
    throw InputError(fmt::format("{} has {} entries, but the potential has {} coordinate{}.", name,
                                 values.size(), dimensions, dimensions == 1 ? "" : "s"));
  }
  return Eigen::Map<const Vector>(values.data(), dimensions);
}

std::size_t dimensions(const Problem& problem) {
  return FormulaPotential(problem.potential, problem.parameters).traits().dimensions;
}

Study make_study(const Problem& problem, const Options& options, Executor& executor) {
  check(options);
  const auto formula = std::make_shared<FormulaPotential>(problem.potential, problem.parameters);
  const auto d = static_cast<Index>(formula->traits().dimensions);
  const Vector mass = per_coordinate("The mass", problem.mass, d);
  for (const double m : mass) require_positive("The mass", m);
  require_positive("hbar", problem.hbar);
  Study study{.system = {.potential = formula,
                         .length = problem.hbar * mass.cwiseSqrt().cwiseInverse(),
                         .low = Vector::Constant(d, -HUGE_VAL),
                         .high = Vector::Constant(d, HUGE_VAL)},
              .options = options,
              .executor = executor};
  std::set<std::string> used = formula->parameters_used();
  for (const std::string& text : options.observables) {
    const auto observable = std::make_shared<FormulaPotential>(text, problem.parameters);
    if (observable->traits().dimensions > formula->traits().dimensions) {
      throw InputError(fmt::format("The observable '{}' names coordinate {}, but the potential has only {}.",
                                   text, observable->traits().dimensions, d));
    }
    used.insert(observable->parameters_used().begin(), observable->parameters_used().end());
    study.observables.push_back(observable);
  }
  return study;
}

Ends make_ends(const System& system, const Problem& problem, const KernelPoint& point) {
  require_positive("The time", point.time);
  const auto scaled = [&](std::string_view name, const std::vector<double>& values) {
    Vector position = per_coordinate(name, values, system.dimensions()).cwiseQuotient(system.length);
    if (!position.allFinite()) throw InputError(fmt::format("{} is not finite.", name));
    if ((position.array() <= system.low.array() || position.array() >= system.high.array()).any()) {
      throw InputError(fmt::format("{} must lie strictly inside the domain; the kernel is zero at {}.", name,
                                   system.describe(position)));
    }
    return position;
  };
  return {scaled("The point 'from'", point.from), scaled("The point 'to'", point.to),
          point.time / problem.hbar};
}

KernelPoint spelled_out(const KernelPoint& point, Index dimensions) {
  KernelPoint full = point;
  full.from.resize(dimensions, point.from[0]);
  full.to.resize(dimensions, point.to[0]);
  return full;
}

double default_log_tolerance(const Study& study) {
  return study.options.tolerance.value_or(1e-3 * std::sqrt(static_cast<double>(study.system.dimensions())));
}

}  // namespace pathsum
