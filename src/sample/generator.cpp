#include "sample/generator.hpp"

#include "exec/carried_results.hpp"
#include "sample/path_drawing.hpp"
#include "sample/projection.hpp"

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

/// From an estimator that has run.
void add_sample_paths(const Study& study, const Estimator& estimator, const RandomKey& key, Result& result) {
  const bool is_plottable =
      result.slices &&
      static_cast<double>(*result.slices) * static_cast<double>(study.system.dimensions()) < 2e5;
  if (study.options.keeps_sample_paths && is_plottable)
    result.sample_paths =
        thinned(draw_paths(estimator, column_block, key.branch(drawing_stream), study.executor));
}

/// Runs one question, starting from the lessons of the one before and leaving its own.
Result answer(const Study& study, const Question& question, Lessons& lessons) {
  const Stopwatch clock;
  Estimator estimator(study, question, lessons);
  Result result = estimator.run();
  lessons = estimator.lessons();
  add_sample_paths(study, estimator, question.key, result);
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
        {.boundary = Boundary::pinned(points[p]), .tolerance = study.tolerance, .key = key_for(study, p)},
        none);
  });
}

std::vector<Result> thermo(const Study& study, const std::vector<double>& betas) {
  std::vector<Result> results;
  results.reserve(betas.size());
  Lessons lessons;
  for (const double beta : betas) {
    const Question question{.boundary = Boundary::trace(beta),
                            .tolerance = study.tolerance,
                            .wants_energy = true,
                            .wants_positions = true,
                            .key = key_for(study, results.size())};
    results.push_back(answer(study, question, lessons));
  }
  return results;
}

Result ground(const Study& study) {
  std::optional<Estimator> estimator;
  Result result = project_ground_state(study, key_for(study, 0), estimator);
  add_sample_paths(study, *estimator, key_for(study, 0), result);
  return result;
}

Paths paths(const Study& study, const Ends& ends, std::size_t count) {
  Estimator estimator(
      study, {.boundary = Boundary::pinned(ends), .tolerance = study.tolerance, .key = key_for(study, 0)});
  const Result result = estimator.run();
  Paths drawn = draw_paths(estimator, count, key_for(study, drawing_stream), study.executor);
  drawn.result = result;
  if (study.options.keeps_sample_paths) drawn.result.sample_paths = thinned(drawn);
  return drawn;
}

}  // namespace pathsum::generator
