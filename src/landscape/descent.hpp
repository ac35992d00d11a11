#pragma once

#include <functional>

#include "potential/system.hpp"

namespace pathsum {

struct Descent {
  /// Values and gradients at a batch of points, one per column.
  std::function<System::Slopes(const Matrix&)> objective;
  /// Maps a batch of points into the allowed region; may be empty.
  std::function<Matrix(const Matrix&)> project;
  /// Ends a descent early; may be empty.
  std::function<bool(const Vector&)> has_arrived;
  int max_iterations = 300;
  /// A descent that gets this far from the origin has run away.
  double horizon = 1e300;
};

struct Minima {
  Matrix points;
  Vector values;  ///< Minus infinity where the descent ran away.
};

/// L-BFGS from every start at once, so that the objective sees whole batches. A step is at most
/// `reach` long at first and grows gradually, which keeps a descent from leaping over a barrier.
Minima descend(const Descent& descent, const Matrix& starts, const Vector& reach);

}  // namespace pathsum
