#include "generator/generator.hpp"

#include "generator/estimator.hpp"
#include "generator/projection.hpp"

namespace pathsum::generator {

std::vector<Result> kernel(const Study& study, const std::vector<Ends>& points) {
  std::vector<Result> results;
  for (const Ends& ends : points) {
    const Stopwatch clock;
    const RandomKey key = RandomKey{study.options.seed}.branch(results.size());
    results.push_back(
        Estimator(study, {.beta = ends.beta, .ends = &ends, .tolerance = study.tolerance, .key = key}).run());
    results.back().seconds = clock.seconds();
  }
  return results;
}

std::vector<Result> thermo(const Study& study, const std::vector<double>& betas) {
  std::vector<Result> results;
  Lessons lessons;
  for (const double beta : betas) {
    const Stopwatch clock;
    const RandomKey key = RandomKey{study.options.seed}.branch(results.size());
    Estimator estimator(study,
                        {.beta = beta,
                         .tolerance = study.tolerance,
                         .wants_energy = true,
                         .wants_positions = true,
                         .key = key},
                        lessons);
    results.push_back(estimator.run());
    results.back().seconds = clock.seconds();
    lessons = estimator.lessons();
  }
  return results;
}

Result ground(const Study& study) {
  if (study.system.traits().is_complex) {
    throw InputError(
        "Sampling can't bound the lowest level of a complex potential; use the grid, in up to 3 dimensions.");
  }
  Lessons lessons;
  std::uint64_t runs = 0;
  return project_ground_state(study, [&](double beta, double tolerance, bool is_final) {
    const RandomKey key = RandomKey{study.options.seed}.branch(runs++);
    Estimator estimator(
        study, {.beta = beta, .tolerance = tolerance, .wants_positions = is_final, .key = key}, lessons);
    Result result = estimator.run();
    lessons = estimator.lessons();
    return result;
  });
}

}  // namespace pathsum::generator
