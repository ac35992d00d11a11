#include "solve/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "expansion/expansion.hpp"
#include "grid/grid.hpp"
#include "pathsum/fit.hpp"
#include "solve/fit_errors.hpp"
#include "solve/interpolation.hpp"
#include "solve/verdict.hpp"

namespace pathsum {
namespace {

/// The methods to run, or for `auto` to try in turn. An expansion never is the cheapest for one answer.
std::vector<Method> methods_for(const Study& study, const Job& job) {
  const Index d = study.system.dimensions();
  const Method asked = study.options.method;
  const bool is_small = d <= std::min(grid::max_dimensions, expansion::max_dimensions);
  if (!is_small && (asked == Method::grid || asked == Method::expansion)) {
    throw InputError(
        fmt::format("The {} handles at most {} coordinates, and this potential has {}; use the generator.",
                    name_of(asked), grid::max_dimensions, d));
  }
  const bool needs_sampling = asked == Method::generator || asked == Method::expansion || !is_small;
  if (study.landscape.has_pole) {
    if (needs_sampling)
      throw InputError(
          "The potential is singular where paths go, which time slices can't resolve; soften it, or use the "
          "grid.");
    return {Method::grid};
  }
  if (needs_sampling && !job.can_sample) {
    throw InputError(study.system.imaginary_part_confines
                         ? "The real part of the potential does not confine, so its paths can't be sampled; "
                           "use the grid, in up to 3 dimensions."
                         : "Sampling can't bound the lowest level of a complex potential; use the grid, in "
                           "up to 3 dimensions.");
  }
  if (needs_sampling) return {asked == Method::expansion ? asked : Method::generator};
  if (asked == Method::grid || !job.can_sample) return {Method::grid};
  if (asked == Method::all) {
    // Oscillators know no walls.
    if (study.system.has_walls()) return {Method::grid, Method::generator};
    return {Method::grid, Method::expansion, Method::generator};
  }
  if (job.prefers_sampling) return {Method::generator, Method::grid};
  return {Method::grid, Method::generator};
}

void finish(const Problem& problem, const Study& study, Result& result) {
  if (problem.surface) {
    judge_extrapolation(result);
    result.test_rmse = problem.surface->training().test_rmse;
  }
  for (std::size_t o = 0; o < result.observables.size(); ++o)
    result.observables[o].formula = study.options.observables[o];
  judge(study, result);
  derive_fields(problem, result);
}

/// From one list for each method to one list, question by question.
std::vector<Result> compared(std::vector<std::vector<Result>> by_method) {
  std::vector<Result> flat;
  for (std::size_t question = 0; question < by_method[0].size(); ++question) {
    std::vector<Result> rivals;
    rivals.reserve(by_method.size());
    for (std::vector<Result>& results : by_method) rivals.push_back(std::move(results[question]));
    cross_check(rivals);
    std::ranges::move(rivals, std::back_inserter(flat));
  }
  return flat;
}

}  // namespace

std::vector<Result> dispatch(const Problem& problem, const Study& study, const Job& job) {
  const bool keeps_all = study.options.method == Method::all;
  const std::vector<Method> methods = methods_for(study, job);
  // Each method's results if all are kept, and otherwise just the best.
  std::vector<std::vector<Result>> answers;
  std::vector<std::size_t> open(job.questions);
  std::iota(open.begin(), open.end(), 0);
  std::unique_ptr<PotentialErrors> of_potential;
  if (problem.table) {
    of_potential = std::make_unique<InterpolationErrors>(
        *problem.table, study, [&](const Study& variant) { return job.solve(Method::grid, variant, open); });
  } else if (problem.surface) {
    std::vector<Boundary> boundaries;
    std::ranges::transform(open, std::back_inserter(boundaries), job.boundary_of);
    of_potential = std::make_unique<FitErrors>(*problem.surface, study, boundaries);
  }
  const auto is_too_rough = [&](std::size_t question) {
    return of_potential &&
           !(of_potential->leading_error(question) < largest_potential_share * study.tolerance);
  };
  Study narrowed = study;
  for (std::size_t q = 0; of_potential && q < job.questions; ++q) {
    if (!is_too_rough(q))
      narrowed.tolerance = std::min(
          narrowed.tolerance, std::sqrt(square(study.tolerance) - square(of_potential->leading_error(q))));
  }
  for (const Method method : methods) {
    if (open.empty() || (method != methods.front() && study.executor.should_stop())) break;
    const Stopwatch clock;
    std::vector<Result> results = job.solve(method, narrowed, open);
    const double seconds = clock.seconds() / static_cast<double>(open.size());
    std::vector<std::size_t> still_open;
    for (std::size_t n = 0; n < open.size(); ++n) {
      Result& result = results[n];
      if (result.seconds == 0.0) result.seconds = seconds;
      if (of_potential) of_potential->add_to(open[n], result);
      const bool is_final = is_too_rough(open[n]);
      if (is_final) mark_unreliable(result, of_potential->cause(open[n]));
      finish(problem, study, result);
      if (keeps_all || (result.status == Status::unreliable && !is_final)) still_open.push_back(open[n]);
      if (keeps_all || answers.empty()) continue;
      Result& kept = answers[0][open[n]];
      if (result.status != Status::unreliable || leading_error(result) < leading_error(kept))
        kept = std::move(result);
    }
    if (keeps_all || answers.empty()) answers.push_back(std::move(results));
    open = std::move(still_open);
  }
  return answers.size() == 1 ? std::move(answers[0]) : compared(std::move(answers));
}

}  // namespace pathsum
