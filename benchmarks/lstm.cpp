// Times the LSTM generator on the problem of peers/jax_lstm.py, and prints JSON.

#include <fmt/format.h>

#include "generator/routes.hpp"
#include "generator/stratum.hpp"
#include "solve/existence.hpp"
#include "solve/input.hpp"

namespace pathsum {
namespace {

constexpr Index slices = 32;
constexpr double wanted_variance = 0.15;
constexpr std::size_t timed_tiles = 1024;

void run() {
  const Options options;
  Executor executor(options);
  Study study = make_study({.potential = "0.05*x^4 - x^2"}, options, executor);
  const Ends ends{Vector::Zero(1), Vector::Zero(1), 3.0};
  survey_for_kernels(study, {ends});
  const Guide guide = guide_over_wells(study.system, study.landscape.wells, ends.beta);
  const Lattice lattice(study.system, guide, Boundary::pinned(ends), slices);
  Proposal proposal(proposal_shape(NetworkKind::lstm, options, 1), guide, std::nullopt, {});
  const SamplerSetup setup{
      .system = &study.system, .guide = &guide, .lattice = &lattice, .proposal = &proposal};
  SamplerPool pool(setup, executor.workers());
  const TrainingSource source{.draw = [&](const RandomKey& key, std::size_t worker, TrainingRecord& record) {
    pool[worker].run({.key = key, .record = &record});
  }};

  const Stopwatch training;
  TrainingState state{.samples = first_samples(proposal.shape)};
  train(proposal, source, {.healthy_variance = 0.0, .enough_variance = wanted_variance}, {}, executor, state);
  const double training_seconds = training.seconds();

  std::vector<TrainingRecord> records(executor.workers());
  const auto paths_per_second = [&](bool with_derivatives) {
    const Stopwatch clock;
    executor.for_each(timed_tiles, [&](std::size_t tile, std::size_t worker) {
      pool[worker].run(
          {.key = RandomKey{1}.at_tile(tile), .record = with_derivatives ? &records[worker] : nullptr});
    });
    return static_cast<double>(timed_tiles * setup.width) / clock.seconds();
  };
  const double sampled = paths_per_second(false);
  fmt::print(
      R"({{"variance": {}, "train_seconds": {}, "sampled_per_second": {}, "gradients_per_second": {}}})",
      state.variance, training_seconds, sampled, paths_per_second(true));
}

}  // namespace
}  // namespace pathsum

int main() { pathsum::run(); }  // NOLINT(bugprone-exception-escape): a failed benchmark may abort
