// usage: sampling FORMULA BETA SLICES DEVICE THREADS
// Trains a generator of closed paths on the CPU, times it on the device, and prints JSON.

#include <fmt/format.h>

#include "sample/estimator.hpp"
#include "solve/existence.hpp"
#include "solve/input.hpp"

namespace pathsum {
namespace {

constexpr double training_tolerance = 2e-3;
constexpr double timed_seconds = 5.0;

void run(const std::string& formula, double beta, int slices, Device device, int threads) {
  const Options options{.threads = threads, .slices = slices};
  Executor executor(options);
  Study study = make_study({.potential = formula}, options, executor);
  survey_for_states(study, beta);
  Estimator estimator(study, {.boundary = Boundary::trace(beta), .tolerance = training_tolerance});
  estimator.run();

  SamplerSetup setup = estimator.main_setup();
  setup.device = device;
  setup.width = tile_width(setup, HUGE_VAL);
  GeneratorSource source(setup, executor.workers());
  const Measurement measurement(study, {Boundary::trace(beta)}, {});
  std::size_t drawn = 0;
  const auto draw_wave = [&] {
    const auto tiles =
        executor.map<WeightedSums>(16 * executor.workers(), [&](std::size_t tile, std::size_t worker) {
          return source.draw(measurement, {RandomKey{1}.at_tile(drawn + tile)}, worker).basic;
        });
    drawn += tiles.size();
    return tiles;
  };
  draw_wave();  // allocates, and sends the tables

  Tally tally;
  const Stopwatch clock;
  while (clock.seconds() < timed_seconds) {
    for (const WeightedSums& tile : draw_wave()) tally.add(tile);
  }
  const double rate = tally.total().paths / clock.seconds();
  const Jackknifed found = jackknife({&tally}, 1, [](const ComplexVector& means) { return means; });
  fmt::print(R"({{"paths_per_second": {}, "log_z": {}, "error": {}, "width": {}}})", rate,
             found.values[0].real(), found.error(0), setup.width);
}

}  // namespace
}  // namespace pathsum

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): a failed benchmark may abort
  if (count != 6) return 2;
  pathsum::run(words[1], std::stod(words[2]), std::stoi(words[3]), pathsum::device_named(words[4]),
               std::stoi(words[5]));
}
