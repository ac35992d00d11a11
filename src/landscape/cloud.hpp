#pragma once

#include <vector>

#include "exec/executor.hpp"
#include "landscape/well.hpp"

namespace pathsum {

/// Points that each stand for a volume, and are dense wherever a classical particle is at some temperature.
/// A sum over them is a rough integral, whatever the shape of V.
struct Cloud {
  Matrix points;
  Eigen::ArrayXd energies;
  Eigen::ArrayXd log_volumes;

  /// Each point's part of the classical partition function.
  [[nodiscard]] Eigen::ArrayXd log_weights(double beta) const;
};

struct Cooling {
  Cloud cloud;
  /// Where walkers were, the coldest first: starts from which to look for wells.
  Matrix visits;
};

/// Anneals classical points from far above the wells' own energies, and 1 / beta, to below them.
/// It does not depend on the seed.
Cooling cool(const System& system, const std::vector<Well>& wells, double beta, Executor& executor);

/// In one coordinate a ladder of points on either side of a well does as well.
Cloud ladder_around(const System& system, const Well& well);

}  // namespace pathsum
