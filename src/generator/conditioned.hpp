#pragma once

#include <functional>
#include <vector>

#include "generator/trainer.hpp"
#include "potential/propagator.hpp"

namespace pathsum {

/// One generator for all end points and times in a box. The law of a step depends only on where the
/// path is, where it must end and how long it has left, so one network serves them all. Its estimates
/// are unbiased however well it was trained.
struct ConditionedGenerator {
  Guide guide;
  Proposal proposal;
  double step = 0.0;  ///< The slices' length in training.
  TrainingState training;

  /// The slices to start with at this beta.
  [[nodiscard]] Index slices_at(double beta) const;

  /// Untrained. One that is to be kept gets a larger network, as it must be good at every point by itself.
  static ConditionedGenerator start(const Study& study, const TrainingBox& box, bool is_for_keeping);
  /// Trains as far as pays for about a hundred estimates with this relative error.
  void improve(const Study& study, const TrainingBox& box, double tolerance, Device device,
               const std::function<void()>& after_iteration = {});
  /// On the CPU.
  static ConditionedGenerator train(const Study& study, const TrainingBox& box, double tolerance);
};

/// Uniform in the box.
std::vector<Ends> random_ends(const TrainingBox& box, std::size_t count, const RandomKey& key);

}  // namespace pathsum
