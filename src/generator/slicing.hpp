#pragma once

#include "linalg/matrix.hpp"

namespace pathsum {

/// How a logarithm changes from N/2 slices to N, and from N/4 to N/2, on the same paths.
struct SlicingEvidence {
  Complex last_change;
  double last_noise = 0.0;
  Complex earlier_change;
  double earlier_noise = 0.0;
  bool is_smooth = true;
};

struct SlicingError {
  Complex correction;  ///< To add, towards infinitely many slices.
  double error = 0.0;  ///< What is left after that.
  /// The part of it that is not just the noise of the evidence.
  double certain_error = 0.0;
  double order = 4.0;
};

/// The order is measured, not assumed: kinks, walls and sharp features all lower it.
SlicingError slicing_error(const SlicingEvidence& evidence);

}  // namespace pathsum
