#pragma once

#include "landscape/survey.hpp"

namespace pathsum {

/// The points of a landscape's cloud that lie outside a box. A wide, shallow plain can hold much of Z though
/// V is high on all of it, and nothing at the box's own ends would show that.
struct Outskirts {
  Matrix points;
  /// Each one's part of Z, with the zero-point motion that V's curvature there and the walls imply.
  Eigen::ArrayXd log_weights;
};

/// Points whose part is below exp(log_negligible) are left out.
Outskirts outskirts_of(const System& system, const Landscape& landscape, const Vector& low,
                       const Vector& high, double beta, double log_negligible);

}  // namespace pathsum
