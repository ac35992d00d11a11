#include "pathsum/solve.hpp"

#include <algorithm>
#include <span>

#include "expansion/expansion.hpp"
#include "grid/grid.hpp"
#include "sample/generator.hpp"
#include "solve/dispatch.hpp"
#include "solve/existence.hpp"
#include "solve/input.hpp"
#include "solve/verdict.hpp"

namespace pathsum {
namespace {

using Numbers = std::vector<std::size_t>;

template <class T>
std::vector<T> pick(const std::vector<T>& all, const Numbers& numbers) {
  std::vector<T> some;
  some.reserve(numbers.size());
  for (const std::size_t n : numbers) some.push_back(all[n]);
  return some;
}

std::vector<Result> within_reach(std::vector<std::optional<Result>> found) {
  std::vector<Result> results;
  results.reserve(found.size());
  for (std::optional<Result>& result : found)
    results.push_back(std::move(result).value_or(beyond_the_grid()));
  return results;
}

/// A grid in three dimensions, or a hot one in two, takes seconds, and sampling a few digits takes less.
bool sampling_is_cheaper(const Study& study, std::span<const double> betas = {}) {
  if (study.tolerance < 5e-4 || study.system.traits().is_complex) return false;
  const Index d = study.system.dimensions();
  // One grid serves a whole list of temperatures.
  return d == 3 ||
         (d == 2 && !betas.empty() && betas.size() < 4 && grid::is_hot(study, std::ranges::min(betas)));
}

/// The study with its ways out closed, and contact with the fence as a last observable.
Study with_fence(const Study& study, const Confinement& confinement) {
  Study closed = study;
  if (!confinement.fence) return closed;
  closed.system.potential = fenced(study.system.potential, *confinement.fence);
  closed.observables.push_back(fence_contact(study.system.potential, *confinement.fence));
  return closed;
}

std::vector<Result> kernels_by(Method method, const Study& study, const std::vector<Ends>& ends) {
  if (method == Method::grid) return within_reach(grid::kernel(study, ends));
  return method == Method::expansion ? expansion::kernel(study, ends) : generator::kernel(study, ends);
}

std::vector<Result> thermo_by(Method method, const Study& study, const std::vector<double>& betas) {
  if (method == Method::grid) return within_reach(grid::thermo(study, betas));
  return method == Method::expansion ? expansion::thermo(study, betas) : generator::thermo(study, betas);
}

Result ground_by(Method method, const Study& study) {
  if (method == Method::grid) return grid::ground(study).value_or(beyond_the_grid());
  return method == Method::expansion ? expansion::ground(study) : generator::ground(study);
}

}  // namespace

std::vector<Result> kernel(const Problem& problem, const std::vector<KernelPoint>& points,
                           const Options& options) {
  Executor executor(options);
  Study surveyed = make_study(problem, options, executor);
  if (points.empty()) return {};
  std::vector<Ends> ends;
  ends.reserve(points.size());
  for (const KernelPoint& point : points) ends.push_back(make_ends(surveyed.system, problem, point));
  surveyed.tolerance = default_log_tolerance(surveyed);
  survey_for_kernels(surveyed, ends);
  const auto solve = [&](Method method, const Study& study, const Numbers& open) {
    std::vector<Result> results = kernels_by(method, study, pick(ends, open));
    for (std::size_t n = 0; n < open.size(); ++n) {
      results[n].point = spelled_out(points[open[n]], study.system.dimensions());
      if (study.landscape.lets_paths_escape && results[n].status == Status::ok)
        results[n].status = Status::metastable;
      if (problem.surface) add_extrapolation_between(study, ends[open[n]], results[n]);
    }
    return results;
  };
  return dispatch(
      problem, surveyed,
      {points.size(), solve, true, sampling_is_cheaper(surveyed) || surveyed.landscape.is_unbounded(),
       [&](std::size_t n) { return Boundary::pinned(ends[n]); }});
}

std::vector<Result> thermo(const Problem& problem, const std::vector<double>& betas, const Options& options) {
  Executor executor(options);
  Study surveyed = make_study(problem, options, executor);
  if (betas.empty()) return {};
  for (const double beta : betas) require_positive("beta", beta);
  surveyed.tolerance = default_log_tolerance(surveyed);
  const Confinement confinement = survey_for_states(surveyed, std::ranges::min(betas));
  const auto solve = [&](Method method, const Study& study, const Numbers& open) {
    std::vector<Result> results = thermo_by(method, with_fence(study, confinement), pick(betas, open));
    for (std::size_t n = 0; n < open.size(); ++n) {
      results[n].beta = betas[open[n]];
      if (confinement.fence) judge_escape(surveyed.tolerance, true, results[n]);
    }
    return results;
  };
  return dispatch(problem, surveyed,
                  {betas.size(), solve, !confinement.by_imaginary_part, sampling_is_cheaper(surveyed, betas),
                   [&](std::size_t n) { return Boundary::trace(betas[n]); }});
}

std::vector<Result> ground(const Problem& problem, const Options& options) {
  Executor executor(options);
  Study surveyed = make_study(problem, options, executor);
  surveyed.tolerance = options.tolerance.value_or(0.0);
  const Confinement confinement = survey_for_states(surveyed, HUGE_VAL);
  const Well& home = surveyed.landscape.wells[0];
  const bool is_resonance = confinement.threshold < home.energy;
  const auto solve = [&](Method method, const Study& study, const Numbers&) {
    // A grid can follow a weakly bound state as far out as it goes; closed paths need the fence.
    const bool is_fenced = confinement.fence && (method != Method::grid || is_resonance);
    Result result = ground_by(method, is_fenced ? with_fence(study, confinement) : study);
    if (is_fenced) judge_escape(surveyed.tolerance / home.zero_point_energy(), is_resonance, result);
    if (!is_resonance && !study.landscape.drains.empty()) keep_bound_levels(confinement.threshold, result);
    return std::vector{result};
  };
  return dispatch(problem, surveyed, {1, solve, !surveyed.system.traits().is_complex, false, [](std::size_t) {
                                        return Boundary::trace(HUGE_VAL);
                                      }});
}

Paths paths(const Problem& problem, const KernelPoint& point, std::size_t count, const Options& options) {
  Executor executor(options);
  Study study = make_study(problem, options, executor);
  const Ends ends = make_ends(study.system, problem, point);
  // Paths are wanted for their shapes, so K need not be precise.
  study.tolerance = options.tolerance.value_or(10.0 * default_log_tolerance(study));
  survey_for_kernels(study, {ends});
  const Stopwatch clock;
  Paths drawn = generator::paths(study, ends, count);
  drawn.result.seconds = clock.seconds();
  drawn.result.point = spelled_out(point, drawn.dimensions);
  judge(study, drawn.result);
  derive_fields(problem, drawn.result);
  for (double& time : drawn.times) time *= point.time;
  return drawn;
}

}  // namespace pathsum
