#pragma once

#include <functional>
#include <vector>

#include "exec/executor.hpp"
#include "generator/sampler.hpp"

namespace pathsum {

/// Where training paths come from.
struct TrainingSource {
  /// Fills the record for a tile, given its key and the worker's number.
  std::function<void(const RandomKey&, std::size_t, TrainingRecord&)> draw;
  std::size_t width = column_block;
  std::size_t segments = 1;
  /// Paths that share their ends, and so their expected weight; 0 if all do.
  std::size_t group = 0;
  double operations_per_path = 0.0;
  /// Whether the tiles for which is_replay holds are paths from elsewhere, which the generator follows.
  bool has_replays = false;

  [[nodiscard]] bool is_replay(std::size_t tile) const { return has_replays && tile % 4 == 1; }
};

struct TrainingGoal {
  /// What lowering the relative variance of a path's weight by one saves in sampling, in operations.
  double worth = 0.0;
  /// While the variance of the log weight is above this, training need not pay step by step. It goes on until
  /// it has cost as much as the sampling would, or `free_operations` if that is more.
  double healthy_variance = 0.3;
  double free_operations = HUGE_VAL;
  /// Whether sampling could resample, which makes its cost linear in a large variance.
  bool can_resample = false;
  /// It stops as soon as the variance is below this.
  double enough_variance = 0.0;
  double max_operations = 1e12;
  int min_iterations = 3;
};

struct TrainingState {
  int iterations = 0;
  std::size_t samples = 1024;
  double radius = 1.5;
  double variance = HUGE_VAL;  ///< Of a path's log weight.
  double bound = -HUGE_VAL;    ///< The mean log weight.
  double operations = 0.0;
  std::vector<double> history;  ///< The variance at each iteration.
};

/// Minimises the Kullback-Leibler divergence from the generator to the path integral.
///
/// Its gradient is the covariance of the log weight with the derivatives of the log density, and its
/// metric is their covariance with each other. So a natural-gradient step is the regression of the log
/// weights on those derivatives. That needs no learning rate and no Hessian of V, and its noise
/// vanishes as the weights become equal. The same regression holds on any paths, so replayed ones teach it
/// the places that it does not yet go. `after_iteration` may save a checkpoint.
void train(Proposal& proposal, const TrainingSource& source, const TrainingGoal& goal, const RandomKey& key,
           Executor& executor, TrainingState& state, const std::function<void()>& after_iteration = {});

}  // namespace pathsum
