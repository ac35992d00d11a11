#pragma once

#include <optional>

#include "pathsum/result.hpp"
#include "potential/fence.hpp"
#include "potential/study.hpp"

namespace pathsum {

/// How a potential holds its particle, if it does not simply grow in every direction.
struct Confinement {
  /// Closes the ways out. Unset if there are none.
  std::optional<Fence> fence;
  /// Where the continuum starts: minus infinity if V is unbounded below, plus infinity if it has none.
  double threshold = HUGE_VAL;
  /// The real part alone does not confine, so only the grid applies.
  bool by_imaginary_part = false;
};

/// Surveys V for Z at this beta, or for the ground state if beta is infinite, and sets the tolerance if
/// it is still zero. Throws if that does not exist and is not even metastable.
Confinement survey_for_states(Study& study, double beta);

/// Surveys V for kernels. They exist only in the metastable sense if the landscape lets paths escape.
void survey_for_kernels(Study& study, const std::vector<Ends>& points);

}  // namespace pathsum
