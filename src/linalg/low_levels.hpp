#pragma once

#include "linalg/lapack.hpp"

namespace pathsum {

/// Which eigenpairs are wanted: the lowest `count`, all below `ceiling`, and all within `span` of the lowest.
struct LevelRange {
  Index count = 0;
  double ceiling = -HUGE_VAL;
  double span = 0.0;
};

/// By reduction to three bands, bisection and inverse iteration, with one eigenvalue in each lane. On the
/// small matrices of a grid that is several times faster than LAPACK.
Eigensystem<double> lowest_eigenpairs(Matrix symmetric, const LevelRange& range);

}  // namespace pathsum
