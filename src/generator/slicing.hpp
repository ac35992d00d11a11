#pragma once

#include <vector>

#include "potential/system.hpp"
#include "stats/tally.hpp"

namespace pathsum {

/// How a logarithm changes from N/2 slices to N, and from N/4 to N/2, on the same paths.
struct SlicingEvidence {
  Complex last_change;
  double last_noise = 0.0;
  Complex earlier_change;
  double earlier_noise = 0.0;
  bool is_smooth = true;
  double dimensions = 1.0;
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

/// The most of a tolerance that the slicing error may take.
inline constexpr double slicing_share = 0.55;

Index multiple_of_four(double slices);

/// The next slice count to try, given the error at this one.
Index more_slices(Index slices, const SlicingError& error, double allowed);

struct Extrapolated {
  Complex logarithm;  ///< With the correction.
  Vector variances;   ///< Per stratum.
  SlicingError slicing;
};

/// From tallies of Measurement's basic sums.
Extrapolated extrapolate_slices(const std::vector<const Tally*>& strata, Index windows, const System& system);

}  // namespace pathsum
