#pragma once

#include <vector>

#include "nn/learner.hpp"

namespace pathsum {

struct TrainingPlan {
  Architecture shape;
  std::size_t steps = 0;
  RandomKey key;
};

struct TrainedNetwork {
  std::vector<double> parameters;  ///< Those with the lowest validation loss.
  /// The mean training loss between checks, starting with that of the zero function.
  std::vector<double> loss_history;
  double validation_loss = 0.0;
  bool has_learned = false;  ///< Whether anything beat the zero function.
};

/// Enough for the network to converge on a small table, and a fixed number of passes over a large one.
std::size_t default_steps(Family family, std::size_t rows);

/// Rotated Adam with a warm-up and a decay. When the validation loss stalls, the decay is cut short.
TrainedNetwork train_network(const TrainingPlan& plan, const Examples& training, const Examples& validation,
                             Executor& executor);

}  // namespace pathsum
