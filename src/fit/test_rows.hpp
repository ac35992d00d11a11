#pragma once

#include "linalg/matrix.hpp"
#include "pathsum/fit.hpp"

namespace pathsum {

/// Rows that a surface was not fitted to.
struct TestRows {
  static constexpr std::size_t most = 2000;

  Matrix points;  ///< One per column, in x.
  Vector misses;  ///< Their energies less the surface's.
};

/// How far the mean of a surface over some points, in x, may be from the true one.
///
/// Each point takes the miss of the nearest test row. Noise in the data averages out as far as the points
/// have many different neighbours, and a surface that is off there does not. A surface that was saved without
/// its test rows gives their root mean square.
double error_of_mean(const Regressor& surface, const Matrix& points);

}  // namespace pathsum
