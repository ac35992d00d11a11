#include "generator/generator.hpp"

#include "exec/carried_results.hpp"
#include "generator/path_drawing.hpp"
#include "generator/projection.hpp"

namespace pathsum::generator {
namespace {

constexpr std::size_t plotted_paths = 12;
constexpr std::size_t plotted_times = 200;
constexpr std::uint64_t drawing_stream = 1'000'000;

/// The first coordinate of a few paths, at no more times than a plot can show.
std::vector<std::vector<double>> thinned(const Paths& drawn) {
  std::vector<std::vector<double>> curves(std::min(drawn.log_weights.size(), plotted_paths));
  const std::size_t shown = std::min(drawn.times.size(), plotted_times);
  for (std::size_t p = 0; p < curves.size(); ++p) {
    const std::size_t path = p * drawn.log_weights.size() / curves.size();
    for (std::size_t k = 0; k < shown; ++k) {
      const std::size_t slice = k * (drawn.times.size() - 1) / (shown - 1);
      curves[p].push_back(drawn.positions[(path * drawn.times.size() + slice) * drawn.dimensions]);
    }
  }
  return curves;
}

/// Runs one question, starting from the lessons of the one before and leaving its own.
Result answer(const Study& study, const Question& question, Lessons& lessons) {
  const Stopwatch clock;
  Estimator estimator(study, question, lessons);
  Result result = estimator.run();
  lessons = estimator.lessons();
  const bool is_plottable =
      static_cast<double>(result.slices.value_or(0)) * static_cast<double>(study.system.dimensions()) < 2e5;
  if (study.options.keeps_sample_paths && is_plottable) {
    result.sample_paths =
        thinned(draw_paths(estimator, column_block, question.key.branch(drawing_stream), study.executor));
  }
  result.seconds = clock.seconds();
  return result;
}

RandomKey key_for(const Study& study, std::size_t question) {
  return RandomKey{study.options.seed}.branch(question);
}

}  // namespace

std::vector<Result> kernel(const Study& study, const std::vector<Ends>& points) {
  return study.executor.share_jobs<Result>(points.size(), [&](std::size_t p) {
    Lessons none;
    return answer(
        study,
        {.beta = points[p].beta, .ends = &points[p], .tolerance = study.tolerance, .key = key_for(study, p)},
        none);
  });
}

std::vector<Result> thermo(const Study& study, const std::vector<double>& betas) {
  std::vector<Result> results;
  results.reserve(betas.size());
  Lessons lessons;
  for (const double beta : betas) {
    const Question question{.beta = beta,
                            .tolerance = study.tolerance,
                            .wants_energy = true,
                            .wants_positions = true,
                            .key = key_for(study, results.size())};
    results.push_back(answer(study, question, lessons));
  }
  return results;
}

Result ground(const Study& study) {
  Lessons lessons;
  std::size_t runs = 0;
  Result result = project_ground_state(study, [&](double beta, double tolerance, bool is_final) {
    return answer(
        study,
        {.beta = beta, .tolerance = tolerance, .wants_positions = is_final, .key = key_for(study, runs++)},
        lessons);
  });
  result.seconds = 0.0;  // that of the last run alone
  return result;
}

Paths paths(const Study& study, const Ends& ends, std::size_t count) {
  Estimator estimator(
      study, {.beta = ends.beta, .ends = &ends, .tolerance = study.tolerance, .key = key_for(study, 0)});
  const Result result = estimator.run();
  Paths drawn = draw_paths(estimator, count, key_for(study, drawing_stream), study.executor);
  drawn.result = result;
  if (study.options.keeps_sample_paths) drawn.result.sample_paths = thinned(drawn);
  return drawn;
}

}  // namespace pathsum::generator
