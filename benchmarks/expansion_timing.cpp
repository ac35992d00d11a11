// Our side of benchmarks/expansion.py. Prints the seconds, and for training the loss, as JSON.
//   expansion_timing train PATHS        writes the training paths' moments and actions, as doubles
//   expansion_timing evaluate MODEL POINTS VALUES THREADS
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "expansion/paper_recipe.hpp"
#include "expansion/training_paths.hpp"
#include "pathsum/model.hpp"
#include "solve/input.hpp"

namespace {

using namespace pathsum;

template <class Action>
double best_seconds(int repeats, Action action) {
  double best = HUGE_VAL;
  for (int n = 0; n < repeats; ++n) {
    const Stopwatch clock;
    action();
    best = std::min(best, clock.seconds());
  }
  return best;
}

void write_doubles(const std::string& path, const Matrix& values) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(values.data()), values.size() * Index{sizeof(double)});
}

void time_training(const std::string& paths_file) {
  using namespace expansion;
  const Options options;
  Executor executor(options);
  const Region region{.low = {-6.0, 0.0, 0.0}, .high = {6.0, 0.0, 0.0}, .beta = {2.5, 3.0}};
  const Scenes scenes(make_study({.potential = "0.05*x^4 - x^2"}, options, executor), region);
  const PaperSettings settings;
  Draws draws({});
  PaperFit fit;
  const double seconds = best_seconds(3, [&] { fit = fit_paper(scenes, region, settings, draws); });
  fmt::print(R"({{"seconds": {}, "loss": {}, "epochs": {}}})", seconds, std::ranges::min(fit.losses),
             settings.epochs);

  const PathSet paths =
      draw_paths(scenes, region, {DominantRange(scenes[0], region, draws)},
                 settings.training_paths + settings.validation_paths, settings.multisine_share, draws);
  Matrix columns(paths.beta.size(), 4);
  columns << paths.beta, paths.mean.transpose(), paths.mean_square.transpose(), paths.action.real();
  write_doubles(paths_file, columns);
}

void time_evaluation(const std::string& model_file, const std::string& points_file,
                     const std::string& values_file, int threads) {
  const Model model = Model::load(model_file);
  const std::size_t count = std::filesystem::file_size(points_file) / (3 * sizeof(double));
  std::vector<double> points(3 * count);
  std::ifstream(points_file, std::ios::binary)
      .read(reinterpret_cast<char*>(points.data()), std::ssize(points) * Index{sizeof(double)});
  const auto column = [&](std::size_t n) {
    return std::span<const double>(points).subspan(n * count, count);
  };
  Vector values(count);
  const double seconds = best_seconds(5, [&] {
    model.evaluate(column(0), column(1), column(2), {values.data(), count}, {}, {}, {.threads = threads});
  });
  fmt::print(R"({{"seconds": {}}})", seconds);
  write_doubles(values_file, values);
}

}  // namespace

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() == 2 && arguments[0] == "train") {
    time_training(arguments[1]);
  } else if (arguments.size() == 5 && arguments[0] == "evaluate") {
    time_evaluation(arguments[1], arguments[2], arguments[3], std::stoi(arguments[4]));
  } else {
    fmt::print("Run `benchmarks/run expansion`, which calls this program.\n");
  }
}
