#pragma once

#include <optional>

#include "grid/hidden_features.hpp"
#include "potential/study.hpp"

namespace pathsum {

struct Propagated {
  Complex log_kernel;
  double rounding = 0.0;
  Presence presence;
  double operations = 0.0;
  Vector strain;  ///< How far each limit of the mesh may have moved the logarithm.
};

/// K without a matrix: both ends are carried to half the time by Chebyshev series, and overlapped.
/// The second half shows the strain.
/// Unset if that would cost too much, or the run is stopped.
std::optional<Propagated> propagate(const Study& study, const Mesh& mesh, const Ends& ends);

}  // namespace pathsum
