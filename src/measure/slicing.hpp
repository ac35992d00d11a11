#pragma once

#include <vector>

#include "potential/system.hpp"
#include "space/boundary.hpp"
#include "stats/tally.hpp"

namespace pathsum {

/// How a logarithm changes from N/2 slices to N, and from N/4 to N/2, on the same paths.
struct SlicingEvidence {
  Complex last_change;
  double last_noise = 0.0;
  Complex earlier_change;
  double earlier_noise = 0.0;
  bool is_smooth = true;
  bool is_closed = true;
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

/// What each further doubling of the slices adds to the logarithm, as Midpoints sees it.
struct FineEvidence {
  Eigen::ArrayXd changes;
  Eigen::ArrayXd noise;
};

/// Widens the error from the coarser rules by what they can't have seen, or replaces it where V is sharp.
SlicingError checked_from_the_fine_side(const SlicingError& coarse, const SlicingEvidence& evidence,
                                        const FineEvidence& fine);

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

/// From tallies of a TileSums' basic sums, and of its halvings if there are any.
Extrapolated extrapolate_slices(const std::vector<const Tally*>& strata,
                                const std::vector<const Tally*>& halvings, Index windows,
                                const System& system, const Boundary& boundary);

}  // namespace pathsum
