#pragma once

#include <memory>
#include <vector>

#include "exec/executor.hpp"
#include "landscape/survey.hpp"
#include "pathsum/options.hpp"
#include "space/boundary.hpp"

namespace pathsum {

/// What every method is given.
struct Study {
  System system;
  Landscape landscape;
  std::vector<std::shared_ptr<const Potential>> observables;
  double tolerance = 0.0;
  const Options& options;
  Executor& executor;

  [[nodiscard]] Study run_by(Executor& other) const {
    return {system, landscape, observables, tolerance, options, other};
  }
};

}  // namespace pathsum
