#pragma once

#include "pathsum/model.hpp"
#include "potential/propagator.hpp"

namespace pathsum {

struct Model::Data {
  Problem problem;  ///< A parameter that was trained over has the middle of its range.
  TrainingRange range;
  Vector length;  ///< x = length * u at the trained masses.
  bool is_complex = false;
  TrainedPropagator trained;

  /// Checks the range against the problem.
  Data(Problem given_problem, TrainingRange given_range);

  [[nodiscard]] TrainingBox box() const;
  /// The problem with these changes, surveyed for kernels anywhere in the range.
  [[nodiscard]] Study study(const Changes& changes, const Options& options, Executor& executor) const;
};

/// The problem and range, as a model file and a checkpoint hold them.
nlohmann::json scope_to_json(const Model::Data& data);

}  // namespace pathsum
