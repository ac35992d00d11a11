#pragma once

#include "sample/estimator.hpp"

namespace pathsum {

/// The ground state from Z at low temperatures, with no assumption about the gap.
///
/// With Z = exp(-beta E0) (1 + x), E0 lies above the free energy by ln(1 + x) / beta, which is at most
/// (2 ln Z(beta / 2) - ln Z(beta)) / beta. At m times that beta, x is at most x^m once x is below 1, and
/// never more than x. Beta is raised until this bracket fits the tolerance; its middle is returned.
/// The bound holds just as well for the sliced Z, so the two betas share a length of slice, whose error
/// cancels. `estimator` is left as the last run left it.
Result project_ground_state(const Study& study, const RandomKey& key, std::optional<Estimator>& estimator);

}  // namespace pathsum
