#include "solve/input.hpp"

#include <fmt/format.h>

#include "fit/surface.hpp"
#include "generator/draw_kernels.hpp"
#include "pathsum/solve.hpp"
#include "potential/callback.hpp"
#include "potential/formula.hpp"
#include "potential/spline.hpp"
#include "store/units.hpp"

namespace pathsum {
namespace {

void require_within(std::string_view name, std::optional<int> value, int least, int most) {
  if (!value || (*value >= least && *value <= most)) return;
  throw InputError(fmt::format("{} must be from {} to {}, not {}.", name, least, most, *value));
}

void check(const Options& options) {
  if (options.tolerance) require_positive("The tolerance", *options.tolerance);
  if (options.max_seconds) require_positive("The limit of seconds", *options.max_seconds);
  require_within("The number of threads", options.threads, 1, 4096);
  require_within("The number of slices", options.slices, 1, 100'000);
  require_within("The number of levels", options.levels, 1, 500);
  require_within("The number of components", options.components, 1, draw::max_components);
  require_within("The length of the latent vector", options.latent, 0, 16);
  require_within("The number of neurons", options.neurons, 1, 1000);
}

std::shared_ptr<const Potential> make_potential(const Problem& problem) {
  const std::array others{problem.table.has_value(), problem.surface != nullptr,
                          problem.callback.has_value()};
  if (std::ranges::count(others, true) > (problem.potential.empty() ? 1 : 0)) {
    throw InputError(
        "The potential must be just one of a formula, a table, a fitted surface and a callback.");
  }
  if (problem.table)
    return std::make_shared<SplinePotential>(*problem.table, SplinePotential::Rule::cubic_spline);
  if (problem.surface) return make_surface(*problem.surface).potential;
  if (problem.callback) return make_callback_potential(*problem.callback);
  return std::make_shared<FormulaPotential>(problem.potential, problem.parameters);
}

/// Refuses at once, rather than after the survey or another method.
void check_device(Device device, const PotentialTraits& traits) {
  if (device != Device::cpu && !traits.runs_on_gpu) {
    throw InputError(
        "Only a formula can run on a GPU, not a callable, a table or a fitted surface; write the potential "
        "as one, or use the device cpu.");
  }
  Stream::open(device);
}

Vector as_vector(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), std::ssize(values));
}

}  // namespace

void require_positive(std::string_view name, double value) {
  if (!(value > 0.0) || !std::isfinite(value))
    throw InputError(fmt::format("{} must be positive and finite, not {:g}.", name, value));
}

template <class T>
std::vector<T> per_coordinate(std::string_view name, std::vector<T> values, std::size_t dimensions) {
  if (values.size() == 1) return std::vector<T>(dimensions, values[0]);
  if (values.size() == dimensions) return values;
  throw InputError(fmt::format("{} has {} entries, but the potential has {} coordinate{}.", name,
                               values.size(), dimensions, dimensions == 1 ? "" : "s"));
}

template std::vector<double> per_coordinate(std::string_view, std::vector<double>, std::size_t);
template std::vector<Interval> per_coordinate(std::string_view, std::vector<Interval>, std::size_t);

std::size_t dimensions(const Problem& problem) { return make_potential(problem)->traits().dimensions; }

double beta_of(const Problem& problem, double temperature) {
  if (temperature == 0.0) throw InputError("The temperature must be above zero; for zero, use ground.");
  require_positive("The temperature", temperature);
  return 1.0 / (Units(problem).boltzmann * temperature);
}

Vector lengths_for(const Problem& problem, const std::vector<double>& mass, std::size_t dimensions) {
  for (const double m : mass) require_positive("The mass", m);
  require_positive("hbar", problem.hbar);
  return Units(problem).hbar *
         as_vector(per_coordinate("The mass", mass, dimensions)).cwiseSqrt().cwiseInverse();
}

System make_system(const Problem& problem) {
  System system{.potential = make_potential(problem)};
  const std::size_t d = system.traits().dimensions;
  system.length = system.low = system.high = lengths_for(problem, problem.mass, d);
  const std::vector<Interval> domain =
      per_coordinate("The domain", problem.domain.empty() ? std::vector<Interval>(1) : problem.domain, d);
  for (Index i = 0; i < system.dimensions(); ++i) {
    if (!(domain[i].low < domain[i].high))
      throw InputError(fmt::format("The domain {:g}:{:g} is empty.", domain[i].low, domain[i].high));
    system.low[i] = domain[i].low / system.length[i];
    system.high[i] = domain[i].high / system.length[i];
  }
  return system;
}

Study make_study(const Problem& problem, const Options& options, Executor& executor) {
  check(options);
  Study study{.system = make_system(problem), .options = options, .executor = executor};
  const std::size_t d = study.system.traits().dimensions;
  check_device(options.device, study.system.traits());
  if (!study.system.traits().is_thread_safe) executor.stay_on_this_thread();
  for (const std::string& text : options.observables) {
    const auto observable = std::make_shared<FormulaPotential>(text, problem.parameters);
    if (observable->traits().dimensions > d) {
      throw InputError(fmt::format("The observable '{}' names coordinate {}, but the potential has only {}.",
                                   text, observable->traits().dimensions, d));
    }
    study.observables.push_back(observable);
  }
  if (problem.surface) study.observables.push_back(make_surface(*problem.surface).outside_data);
  return study;
}

Ends make_ends(const System& system, const Problem& problem, const KernelPoint& point) {
  require_positive("The time", point.time);
  const auto scaled = [&](std::string_view name, const std::vector<double>& values) {
    Vector position =
        as_vector(per_coordinate(name, values, system.dimensions())).cwiseQuotient(system.length);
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

KernelPoint spelled_out(const KernelPoint& point, std::size_t dimensions) {
  return {per_coordinate("The point 'from'", point.from, dimensions),
          per_coordinate("The point 'to'", point.to, dimensions), point.time};
}

double default_log_tolerance(const Study& study) {
  return study.options.tolerance.value_or(1e-3 * std::sqrt(static_cast<double>(study.system.dimensions())));
}

}  // namespace pathsum
