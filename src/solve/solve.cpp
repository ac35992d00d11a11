#include "pathsum/solve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "generator/generator.hpp"
#include "grid/grid.hpp"
#include "solve/existence.hpp"
#include "solve/input.hpp"
#include "solve/verdict.hpp"

namespace pathsum {
namespace {

/// Answers the questions with these numbers by one method; unset where that is out of the method's reach.
using Solver = std::function<std::vector<std::optional<Result>>(Method, const std::vector<std::size_t>&)>;

template <class T>
std::vector<T> pick(const std::vector<T>& all, const std::vector<std::size_t>& numbers) {
  std::vector<T> some;
  some.reserve(numbers.size());
  for (const std::size_t n : numbers) some.push_back(all[n]);
  return some;
}

std::vector<std::optional<Result>> all_set(std::vector<Result> results) {
  return {std::make_move_iterator(results.begin()), std::make_move_iterator(results.end())};
}

/// The methods to run, or for `auto` to try in turn.
std::vector<Method> methods_for(const Study& study, bool can_sample, bool prefers_sampling) {
  const Index d = study.system.dimensions();
  const Method asked = study.options.method;
  if (asked == Method::grid && d > grid::max_dimensions) {
    throw InputError(
        fmt::format("The grid handles at most {} coordinates, and this potential has {}; use the generator.",
                    grid::max_dimensions, d));
  }
  const bool needs_sampling = asked == Method::generator || d > grid::max_dimensions;
  if (needs_sampling && study.system.imaginary_part_confines) {
    throw InputError(
        "The real part of the potential does not confine, so its paths can't be sampled; use the grid, in up "
        "to 3 dimensions.");
  }
  if (needs_sampling) return {Method::generator};
  if (asked == Method::grid || !can_sample) return {Method::grid};
  if (asked == Method::automatic && prefers_sampling) return {Method::generator, Method::grid};
  return {Method::grid, Method::generator};
}

/// In three dimensions a grid takes seconds, and sampling a few digits takes less.
bool sampling_is_cheaper(const Study& study) {
  return study.system.dimensions() == 3 && study.tolerance >= 5e-4 && !study.system.traits().is_complex;
}

std::vector<Result> answer(const Study& study, std::size_t questions, const std::vector<Method>& methods,
                           const Solver& solver) {
  const bool keeps_all = study.options.method == Method::all;
  std::vector<std::vector<Result>> answers(questions);
  std::vector<std::size_t> open(questions);
  std::iota(open.begin(), open.end(), 0);
  for (const Method method : methods) {
    if (open.empty() || (method != methods.front() && study.executor.should_stop())) break;
    const Stopwatch clock;
    std::vector<std::optional<Result>> results = solver(method, open);
    const double seconds = clock.seconds() / static_cast<double>(open.size());
    for (std::size_t n = 0; n < open.size(); ++n) {
      Result result = std::move(results[n]).value_or(out_of_reach(method));
      if (result.seconds == 0.0) result.seconds = seconds;
      judge(study, result);
      std::vector<Result>& kept = answers[open[n]];
      if (keeps_all || kept.empty()) {
        kept.push_back(std::move(result));
      } else if (result.status != Status::unreliable || leading_error(result) < leading_error(kept[0])) {
        kept[0] = std::move(result);
      }
    }
    if (!keeps_all)
      std::erase_if(open, [&](std::size_t q) { return answers[q][0].status != Status::unreliable; });
  }
  std::vector<Result> flat;
  for (std::vector<Result>& kept : answers) {
    cross_check(kept);
    std::ranges::move(kept, std::back_inserter(flat));
  }
  return flat;
}

/// The study with its ways out closed, and contact with the fence as a last observable.
Study with_fence(const Study& study, const Confinement& confinement) {
  Study closed = study;
  if (!confinement.fence) return closed;
  closed.system.potential = fenced(study.system.potential, *confinement.fence);
  closed.observables.push_back(fence_contact(study.system.potential, *confinement.fence));
  return closed;
}

}  // namespace

std::vector<Result> kernel(const Problem& problem, const std::vector<KernelPoint>& points,
                           const Options& options) {
  Executor executor(options);
  Study study = make_study(problem, options, executor);
  if (points.empty()) return {};
  std::vector<Ends> ends;
  ends.reserve(points.size());
  for (const KernelPoint& point : points) ends.push_back(make_ends(study.system, problem, point));
  study.tolerance = default_log_tolerance(study);
  const bool is_metastable = survey_for_kernels(study, ends);
  const std::vector<Method> methods =
      methods_for(study, true,
                  sampling_is_cheaper(study) ||
                      (!study.landscape.drains.empty() && study.landscape.drains[0].threshold == -HUGE_VAL));
  std::vector<Result> results =
      answer(study, points.size(), methods, [&](Method method, const std::vector<std::size_t>& open) {
        auto found = method == Method::grid ? grid::kernel(study, pick(ends, open))
                                            : all_set(generator::kernel(study, pick(ends, open)));
        for (std::size_t n = 0; n < open.size(); ++n) {
          if (!found[n]) found[n] = out_of_reach(method);
          found[n]->point = spelled_out(points[open[n]], study.system.dimensions());
        }
        return found;
      });
  for (Result& result : results) {
    add_kernel_value(result);
    if (is_metastable && result.status == Status::ok) result.status = Status::metastable;
  }
  return results;
}

std::vector<Result> thermo(const Problem& problem, const std::vector<double>& betas, const Options& options) {
  Executor executor(options);
  Study study = make_study(problem, options, executor);
  if (betas.empty()) return {};
  for (const double beta : betas) require_positive("beta", beta);
  study.tolerance = default_log_tolerance(study);
  const Confinement confinement = survey_for_states(study, std::ranges::min(betas));
  const Study closed = with_fence(study, confinement);
  const std::vector<Method> methods =
      methods_for(study, !confinement.by_imaginary_part, sampling_is_cheaper(study));
  return answer(study, betas.size(), methods, [&](Method method, const std::vector<std::size_t>& open) {
    auto found = method == Method::grid ? grid::thermo(closed, pick(betas, open))
                                        : all_set(generator::thermo(closed, pick(betas, open)));
    for (std::size_t n = 0; n < open.size(); ++n) {
      if (!found[n]) found[n] = out_of_reach(method);
      Result& result = *found[n];
      add_temperature(betas[open[n]], result);
      if (confinement.fence) judge_escape(study.tolerance, true, result);
      name_observables(options, result);
    }
    return found;
  });
}

std::vector<Result> ground(const Problem& problem, const Options& options) {
  Executor executor(options);
  Study study = make_study(problem, options, executor);
  study.tolerance = options.tolerance.value_or(0.0);
  const Confinement confinement = survey_for_states(study, HUGE_VAL);
  const Study closed = with_fence(study, confinement);
  const bool is_resonance = confinement.threshold < study.landscape.wells[0].energy;
  const std::vector<Method> methods = methods_for(study, !study.system.traits().is_complex, false);
  return answer(study, 1, methods, [&](Method method, const std::vector<std::size_t>&) {
    // A grid can follow a weakly bound state as far out as it goes; closed paths need the fence.
    const bool is_fenced = confinement.fence && (method != Method::grid || is_resonance);
    Result result = method == Method::grid
                        ? grid::ground(is_fenced ? closed : study).value_or(out_of_reach(method))
                        : generator::ground(closed);
    if (is_fenced)
      judge_escape(study.tolerance / study.landscape.wells[0].zero_point_energy(), is_resonance, result);
    if (!is_resonance) keep_bound_levels(confinement.threshold, result);
    name_observables(options, result);
    return all_set({std::move(result)});
  });
}

}  // namespace pathsum
