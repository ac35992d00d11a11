// The C++ side of feynmann.py's race. usage: feynmann_step WIDTH BATCH
// Prints the median wall and mean CPU milliseconds of a forward pass and of a training step, as JSON.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <numeric>
#include <string>
#include <vector>

#include "nn/learner.hpp"

namespace {

double cpu_milliseconds_since(std::clock_t start) {
  return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

std::string as_json(double wall, double cpu) {
  return fmt::format(R"({{"wall": {}, "cpu": {}}})", wall, cpu);
}

template <class Call>
std::string measure(Call call) {
  constexpr std::size_t least_calls = 30;
  constexpr double least_seconds = 0.3;
  call();
  std::vector<double> times;
  const std::clock_t cpu_start = std::clock();
  for (const pathsum::Stopwatch whole; times.size() < least_calls || whole.seconds() < least_seconds;) {
    const pathsum::Stopwatch one;
    call();
    times.push_back(1e3 * one.seconds());
  }
  const double cpu = cpu_milliseconds_since(cpu_start);
  const auto count = static_cast<double>(times.size());
  std::ranges::sort(times);
  return as_json(times[times.size() / 2], cpu / count);
}

/// The bases are renewed every 64th step, which a median would hide, so this is the mean over one period.
template <class Call>
std::string measure_rotated(Call call) {
  constexpr int period = 64;
  for (int step = 0; step < period / 2; ++step) call();  // until here they are renewed more often
  const std::clock_t cpu_start = std::clock();
  const pathsum::Stopwatch clock;
  for (int step = 0; step < period; ++step) call();
  return as_json(1e3 * clock.seconds() / period, cpu_milliseconds_since(cpu_start) / period);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace pathsum;
  if (argc != 3 || std::stoul(argv[2]) % column_block != 0) {
    fmt::print(stderr, "usage: feynmann_step WIDTH BATCH, with BATCH a multiple of {}\n", column_block);
    return 2;
  }
  const Architecture shape{.family = Family::feynmann, .inputs = 2, .width = std::stoul(argv[1]), .depth = 3};
  const std::size_t batch = std::stoul(argv[2]);
  Examples examples{normals({}, 2 * batch), std::vector<float>(batch), std::vector<float>(batch, 1.0F)};
  for (std::size_t row = 0; row < batch; ++row) examples.targets[row] = examples.inputs[2 * row];
  std::vector<std::uint32_t> rows(batch);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<float> outputs(batch);

  const Options options;
  Executor executor(options);
  Learner plain(shape, Descent::adam, {}, executor);
  Learner rotated(shape, Descent::rotated_adam, {}, executor);
  const std::string forward = measure([&] { plain.predict(examples.inputs, outputs); });
  const std::string step = measure([&] { plain.step(examples, rows, 1e-3); });
  const std::string rotated_step = measure_rotated([&] { rotated.step(examples, rows, 1e-3); });
  fmt::print("{{\"forward\": {}, \"step\": {}, \"rotated_step\": {}}}\n", forward, step, rotated_step);
}
