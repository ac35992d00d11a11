#pragma once

#include <memory>
#include <vector>

#include "exec/executor.hpp"
#include "pathsum/options.hpp"
#include "potential/survey.hpp"

namespace pathsum {

/// The ends of a propagator, in the system's coordinates.
struct Ends {
  Vector from;
  Vector to;
  double beta = 0.0;  ///< time / hbar
};

/// What every method is given.
struct Study {
  System system;
  Landscape landscape;
  std::vector<std::shared_ptr<const Potential>> observables;
  double tolerance = 0.0;
  const Options& options;
  Executor& executor;
};

}  // namespace pathsum
