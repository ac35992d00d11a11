#pragma once

#include <optional>

#include "grid/mesh.hpp"
#include "potential/study.hpp"

namespace pathsum {

struct Propagated {
  Complex log_kernel;
  double rounding = 0.0;
  double operations = 0.0;
  std::vector<ComplexMatrix> reduced;  ///< Of the two states at half the time.
};

/// K without a matrix: both ends are carried to half the time by Chebyshev series, and overlapped.
/// Unset if that would cost too much, or the run is stopped.
std::optional<Propagated> propagate(const Mesh& mesh, const System& system, const Ends& ends,
                                    Executor& executor);

}  // namespace pathsum
