#pragma once

#include "generator/lattice.hpp"
#include "pathsum/solve.hpp"
#include "solve/existence.hpp"
#include "solve/input.hpp"

namespace pathsum::support {

/// A surveyed problem, with one guide over all its wells.
struct Surveyed {
  Surveyed(const Problem& problem, double beta)
      : executor(options), study(make_study(problem, options, executor)) {
    survey_for_states(study, beta);
    guide = guide_over_wells(study.system, study.landscape.relevant_wells(beta), beta);
  }

  Options options;
  Executor executor;
  Study study;
  Guide guide;
};

/// The grid is the independent method.
inline Result exact_thermo(const Problem& problem, double beta, std::vector<std::string> observables = {}) {
  return thermo(problem, {beta}, {.method = Method::grid, .observables = std::move(observables)})[0];
}

inline double exact_log_z(const Problem& problem, double beta) {
  return exact_thermo(problem, beta).log_z->value;
}

inline double exact_log_kernel(const Problem& problem, const KernelPoint& point) {
  return kernel(problem, {point}, {.method = Method::grid})[0].log_kernel->value;
}

inline double exact_ground_energy(const Problem& problem) {
  return ground(problem, {.method = Method::grid})[0].energy->value;
}

}  // namespace pathsum::support
