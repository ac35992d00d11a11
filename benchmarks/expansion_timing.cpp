// Our side of benchmarks/expansion.py. Prints wall and processor seconds, and for training the loss.
//   expansion_timing train PATHS        writes the training paths' moments and actions, as doubles
//   expansion_timing evaluate MODEL POINTS VALUES THREADS
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "expansion/paper_recipe.hpp"
#include "expansion/training_paths.hpp"
#include "pathsum/model.hpp"
#include "solve/input.hpp"

namespace {

using namespace pathsum;

template <class Action>
void print_best_time(int repeats, Action action) {
  double wall = HUGE_VAL;
  double processor = HUGE_VAL;
  for (int n = 0; n < repeats; ++n) {
    const Stopwatch clock;
    const std::clock_t start = std::clock();
    action();
    wall = std::min(wall, clock.seconds());
    processor = std::min(processor, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  fmt::print("{} {} ", wall, processor);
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
  print_best_time(3, [&] { fit = fit_paper(scenes, region, settings, draws); });
  fmt::print("{} {}\n", std::ranges::min(fit.losses), settings.epochs);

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
  print_best_time(5, [&] {
    model.evaluate(column(0), column(1), column(2), {values.data(), count}, {}, {}, {.threads = threads});
  });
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
    fmt::print("Run benchmarks/expansion.py, which calls this program.\n");
  }
}
